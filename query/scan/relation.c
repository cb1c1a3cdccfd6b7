#include "query/scan/relation.h"

gs_relation *gs_relation_new(const char *name)
{
    gs_relation *relation = gs_alloc(1, sizeof *relation);
    relation->name = gs_strdup(name);
    pthread_mutex_init(&relation->lock, NULL);
    return relation;
}

void gs_relation_free(gs_relation *relation)
{
    gs_edition_release(relation->latest);
    gs_footers_free(relation->footers);
    gs_table_close(relation->table);
    if (relation->source.close)
        relation->source.close(relation->source.context);
    pthread_mutex_destroy(&relation->lock);
    free(relation->name);
    free(relation->location);
    free(relation->select);
    free(relation);
}

void gs_edition_release(gs_edition *edition)
{
    if (!edition || --edition->references > 0)
        return;
    gs_scan_close(edition->scan);
    gs_batch_free(&edition->rows);
    free(edition);
}

static gs_edition *begin_edition(gs_relation *relation)
{
    gs_edition_release(relation->latest);
    relation->latest = gs_alloc(1, sizeof *relation->latest);
    relation->latest->references = 1;
    return relation->latest;
}

static gs_status refresh_rows(gs_relation *relation, gs_error *err)
{
    gs_batch rows = {0};
    gs_status status = relation->source.load(relation->source.context, &rows, err);
    if (status == GS_OK && rows.columns.count > 0) {
        gs_edition *edition = begin_edition(relation);
        edition->rows = gs_batch_move(&rows);
        edition->schema = &edition->rows;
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
    const gs_edition *latest = relation->latest;
    if (latest && latest->snapshot_id == snapshot_id &&
        gs_batch_same_columns(latest->schema, gs_table_schema(relation->table)))
        return GS_OK;
    gs_scan *scan;
    status = gs_scan_open(relation->table, GS_ALL_TIME, &scan, err);
    if (status != GS_OK)
        return status;
    gs_edition *edition = begin_edition(relation);
    edition->schema = gs_scan_schema(scan);
    edition->scan = scan;
    edition->footers = relation->footers;
    edition->snapshot_id = snapshot_id;
    return GS_OK;
}

gs_status gs_relation_current(gs_relation *relation, gs_edition **out, gs_error *err)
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
