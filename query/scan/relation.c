#include "query/scan/relation.h"

#include "core/text.h"

#include <strings.h>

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
        if (gs_relations_find(relations, relation->name) == relation &&
            !gs_text_starts_with(relation->name, "gs_"))
            gs_strings_add(&names, relation->name);
    }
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
    gs_scan_close(version->scan);
    gs_batch_free(&version->rows);
    free(version);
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

static gs_status refresh_table(gs_relation *relation, gs_error *err)
{
    gs_status status = relation->table ? gs_table_refresh(relation->table, err) : GS_NOT_FOUND;
    /* Another table may have taken its place. */
    if (status == GS_NOT_FOUND || status == GS_FAILED) {
        gs_table_close(relation->table);
        relation->table = NULL;
        status = gs_table_open_named(relation->fs, relation->location, relation->table_name,
                                     &relation->table, err);
    }
    if (status == GS_NOT_FOUND)
        return gs_fail(err, status, "there is no table \"%s\" at %s yet", relation->name,
                       relation->location);
    if (status != GS_OK)
        return status;

    const gs_snapshot *snapshot = gs_table_current_snapshot(relation->table);
    int64_t snapshot_id = snapshot ? gs_snapshot_id(snapshot) : 0;
    const gs_relation_version *latest = relation->latest;
    if (latest && latest->snapshot_id == snapshot_id &&
        gs_batch_same_columns(latest->schema, gs_table_schema(relation->table)))
        return GS_OK;
    gs_scan *scan;
    status = gs_scan_open(relation->table, GS_ALL_TIME, &scan, err);
    if (status != GS_OK)
        return status;
    gs_relation_version *version = begin_version(relation);
    version->schema = gs_scan_schema(scan);
    version->scan = scan;
    version->footers = relation->footers;
    version->snapshot_id = snapshot_id;
    return GS_OK;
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
