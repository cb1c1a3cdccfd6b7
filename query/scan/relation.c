#include "query/scan/relation.h"

#include "core/text.h"
#include "sink/rollup/definition.h"

#include <strings.h>

const char *const gs_rollup_part_suffixes[GS_PARTS] = {"$published", "$backlog"};

gs_relation *gs_relations_add(gs_relations *relations, const char *name)
{
    gs_relation *relation = gs_new(gs_relation, gs_strdup(name), .lock = PTHREAD_MUTEX_INITIALIZER);
    return *gs_list_add(relations) = relation;
}

static void free_relation(gs_relation *relation)
{
    gs_relation_version_release(relation->latest);
    gs_footer_cache_free(relation->footers);
    gs_table_close(relation->table);
    gs_table_close(relation->rollup_table);
    if (relation->source.close)
        relation->source.close(relation->source.context);
    pthread_mutex_destroy(&relation->lock);
    free(relation->name);
    free(relation->location);
    free(relation->select);
    free(relation);
}

void gs_relations_free(gs_relations *relations)
{
    gs_list_free_pointers(relations, free_relation);
}

gs_relation *gs_relations_find(const gs_relations *relations, const char *name)
{
    for (size_t i = relations->count; i-- > 0;)
        if (strcasecmp(relations->items[i]->name, name) == 0)
            return relations->items[i];
    return NULL;
}

gs_strings gs_relations_names(const gs_relations *relations)
{
    gs_strings names = {0};
    for (size_t i = 0; i < relations->count; i++) {
        const gs_relation *relation = relations->items[i];
        if (gs_relations_find(relations, relation->name) == relation && !relation->whole &&
            !gs_text_starts_with(relation->name, "gs_"))
            gs_strings_add(&names, relation->name);
    }
    gs_strings_sort_unique(&names);
    return names;
}

char *gs_relations_describe(const gs_relations *relations)
{
    gs_buffer text = {0};
    gs_strings names = gs_relations_names(relations);
    for (size_t i = 0; i < names.count; i++)
        gs_buffer_printf(&text, "%s%s", i > 0 ? ", " : "", names.items[i]);
    gs_strings_free(&names);
    return gs_buffer_text(&text);
}

gs_status gs_relations_fail_unknown(const gs_relations *relations, gs_bytes name, gs_error *err)
{
    char *tables = gs_relations_describe(relations);
    gs_error_set(err, "there is no table \"%.*s\"; the tables are %s", (int)name.size, name.data,
                 tables);
    free(tables);
    return GS_BAD_INPUT;
}

void gs_relation_version_release(gs_relation_version *version)
{
    if (!version || --version->references > 0)
        return;
    if (version->whole) {
        gs_relation_version_release(version->whole);
    } else {
        gs_unpublished_free(version->unpublished);
        gs_scan_close(version->scan);
        gs_batch_free(&version->rows);
        gs_batch_free(&version->events);
    }
    free(version);
}

/* If the backlog does more than add events, the first part is the merge, and the second is empty.
 */
gs_relation_version *gs_relation_version_part(gs_relation_version *whole, gs_rollup_part part)
{
    gs_scan *events = NULL;
    const gs_data_files *added =
        whole->unpublished ? gs_unpublished_additions(whole->unpublished, &events) : NULL;
    gs_relation_version *version =
        gs_new(gs_relation_version, 1, .footers = whole->footers, .whole = whole);
    whole->references++;
    if (part == GS_PART_BACKLOG) {
        version->schema = &whole->events;
        version->scan = events;
        version->files = added;
    } else {
        version->schema = whole->schema;
        version->scan = whole->scan;
        version->files = whole->files;
        version->unpublished = added ? NULL : whole->unpublished;
    }
    return version;
}

static gs_relation_version *begin_version(gs_relation *relation)
{
    gs_relation_version_release(relation->latest);
    relation->latest = gs_alloc(1, sizeof *relation->latest);
    relation->latest->references = 1;
    return relation->latest;
}

static gs_status refresh_rows(gs_relation *relation, gs_error *err)
{
    gs_batch rows = {0};
    gs_status status = relation->source.load(relation->source.context, &rows, err);
    if (status == GS_OK && rows.columns.count > 0) {
        gs_relation_version *version = begin_version(relation);
        version->rows = gs_batch_move(&rows);
        version->schema = &version->rows;
    }
    gs_batch_free(&rows);
    return status;
}

static gs_status refresh_handle(const gs_relation *relation, const gs_rollup_options *rollup,
                                gs_table **table, gs_error *err)
{
    gs_status status = *table ? gs_table_refresh(*table, err) : GS_NOT_FOUND;
    /* Another table may have taken its place. */
    if (status == GS_NOT_FOUND || status == GS_FAILED) {
        gs_table_close(*table);
        *table = NULL;
        status = rollup ? gs_rollup_table_open(relation->fs, rollup, table, err)
                        : gs_table_open_named(relation->fs, relation->location,
                                              relation->table_name, table, err);
    }
    if (status == GS_NOT_FOUND)
        return gs_fail(err, status, "there is no table \"%s\" at %s yet", relation->name,
                       rollup ? rollup->location : relation->location);
    return status;
}

static int64_t current_snapshot_id(const gs_table *table)
{
    const gs_snapshot *snapshot = table ? gs_table_current_snapshot(table) : NULL;
    return snapshot ? gs_snapshot_id(snapshot) : 0;
}

/* `events` is NULL unless `table` is a rollup's. */
static gs_status scan_table(gs_relation *relation, const gs_table *table, const gs_table *events,
                            gs_error *err)
{
    const gs_relation_version *latest = relation->latest;
    if (latest && latest->snapshot_id == current_snapshot_id(table) &&
        latest->events_snapshot_id == current_snapshot_id(events) &&
        gs_batch_same_columns(gs_scan_schema(latest->scan), gs_table_schema(table)))
        return GS_OK;
    gs_scan *scan;
    gs_unpublished *unpublished = NULL;
    gs_status status = gs_scan_open(table, GS_ALL_TIME, &scan, err);
    if (status == GS_OK && events)
        status = gs_unpublished_find(relation->rollups, relation->rollup, table, scan, events,
                                     &unpublished, err);
    if (status != GS_OK) {
        gs_scan_close(scan);
        return status;
    }
    gs_relation_version *version = begin_version(relation);
    version->schema = unpublished ? gs_unpublished_schema(unpublished) : gs_scan_schema(scan);
    version->scan = scan;
    version->files = gs_scan_files(scan);
    version->footers = relation->footers;
    version->snapshot_id = current_snapshot_id(table);
    version->events_snapshot_id = current_snapshot_id(events);
    version->unpublished = unpublished;
    if (events)
        version->events = gs_batch_like(gs_table_schema(events));
    return GS_OK;
}

/* A rollup is read before the events, which are then never older than its watermark. */
static gs_status refresh_table(gs_relation *relation, gs_error *err)
{
    gs_status status =
        relation->rollup ? refresh_handle(relation, relation->rollup, &relation->rollup_table, err)
                         : GS_OK;
    if (status == GS_OK)
        status = refresh_handle(relation, NULL, &relation->table, err);
    if (status != GS_OK)
        return status;
    return relation->rollup ? scan_table(relation, relation->rollup_table, relation->table, err)
                            : scan_table(relation, relation->table, NULL, err);
}

gs_status gs_relation_current(gs_relation *relation, gs_relation_version **out, gs_error *err)
{
    pthread_mutex_lock(&relation->lock);
    gs_status status =
        relation->location ? refresh_table(relation, err) : refresh_rows(relation, err);
    *out = status == GS_OK ? relation->latest : NULL;
    if (*out)
        (*out)->references++;
    pthread_mutex_unlock(&relation->lock);
    return status;
}
