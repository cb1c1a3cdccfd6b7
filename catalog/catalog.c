#include "catalog/store/handle.h"

gs_status gs_catalog_open(const gs_catalog_options *options, gs_catalog **out, gs_error *err)
{
    gs_catalog *catalog =
        gs_new(gs_catalog, .options = *options, .write_lock = PTHREAD_MUTEX_INITIALIZER,
               .regions_lock = PTHREAD_MUTEX_INITIALIZER);
    const gs_search_backend *backend =
        options->opensearch ? &gs_opensearch_backend : &gs_sqlite_backend;
    gs_status status = gs_fs_open(options->location, &options->fs, &catalog->fs, err);
    if (status == GS_OK)
        status =
            gs_journal_open(catalog->fs, options->location, options->create, &catalog->table, err);
    if (status == GS_OK)
        status = backend->open(&catalog->options, catalog->table, &catalog->index, err);
    return gs_hand_over(status, catalog, gs_catalog_close, out);
}

void gs_catalog_close(gs_catalog *catalog)
{
    if (!catalog)
        return;
    gs_regions_free(catalog->regions);
    if (catalog->index)
        catalog->index->backend->close(catalog->index);
    gs_table_close(catalog->table);
    gs_fs_close(catalog->fs);
    free(catalog);
}

gs_status gs_catalog_refresh(gs_catalog *catalog, gs_error *err)
{
    pthread_mutex_lock(&catalog->write_lock);
    gs_status status = gs_table_refresh(catalog->table, err);
    if (status == GS_OK && catalog->index->backend->await_writer)
        catalog->index->backend->await_writer(catalog->index, catalog->table);
    if (status == GS_OK)
        status = catalog->index->backend->refresh(catalog->index, catalog->table, err);
    pthread_mutex_unlock(&catalog->write_lock);
    return status;
}

gs_status gs_catalog_merge_step(gs_catalog *catalog, bool *done, gs_error *err)
{
    gs_search_index *index = catalog->index;
    *done = true;
    if (!index->backend->merge_step)
        return GS_OK;
    pthread_mutex_lock(&catalog->write_lock);
    gs_status status = index->backend->merge_step(index, done, err);
    pthread_mutex_unlock(&catalog->write_lock);
    return status;
}

gs_status gs_catalog_merge_index(gs_catalog *catalog, gs_error *err)
{
    gs_status status = GS_OK;
    for (bool done = false; status == GS_OK && !done;)
        status = gs_catalog_merge_step(catalog, &done, err);
    return status;
}

gs_status gs_catalog_regions(gs_catalog *catalog, gs_regions **out, gs_error *err)
{
    const gs_catalog_options *options = &catalog->options;
    gs_reference_snapshot *snapshot = NULL;
    gs_status status = options->reference_snapshot
                           ? options->reference_snapshot(options->snapshot_context, &snapshot, err)
                           : GS_OK;
    if (snapshot && catalog->regions && gs_regions_snapshot(catalog->regions) == snapshot) {
        gs_reference_snapshot_release(snapshot);
    } else if (snapshot) {
        gs_regions_free(catalog->regions);
        catalog->regions = gs_regions_new(snapshot);
    }
    *out = catalog->regions;
    return status;
}

gs_status gs_catalog_open_table(gs_catalog *catalog, gs_table **out, gs_error *err)
{
    return gs_journal_open(catalog->fs, catalog->options.location, false, out, err);
}

/* ---- Reading ---- */

gs_status gs_catalog_begin_read(gs_catalog *catalog, gs_index_reader **out, gs_error *err)
{
    *out = NULL;
    return catalog->index->backend->begin_read(catalog->index, out, err);
}

gs_status gs_catalog_end_read(gs_catalog *catalog, gs_index_reader *reader, gs_status status,
                              gs_error *err)
{
    return reader ? reader->backend->end_read(catalog->index, reader, status, err) : status;
}

gs_status gs_catalog_read(gs_catalog *catalog,
                          json_t *(*read)(gs_index_reader *reader, const void *context),
                          const void *context, json_t **out, gs_error *err)
{
    gs_index_reader *reader;
    gs_status status = gs_catalog_begin_read(catalog, &reader, err);
    json_t *found = status == GS_OK ? read(reader, context) : NULL;
    status = gs_catalog_end_read(catalog, reader, status, err);
    return gs_hand_over(status, found, json_decref, out);
}

gs_status gs_catalog_get(gs_catalog *catalog, gs_catalog_key key, json_t **out, int64_t *revision,
                         gs_error *err)
{
    gs_index_reader *reader;
    gs_indexed_entry state = {0};
    gs_status status = gs_catalog_begin_read(catalog, &reader, err);
    if (status == GS_OK)
        state = reader->backend->find(reader, key);
    *out = state.revision
               ? json_loadb(state.document.data, state.document.size, JSON_DECODE_ANY, NULL)
               : NULL;
    if (revision)
        *revision = state.revision;
    if (status == GS_OK && !*out)
        status = gs_fail(err, GS_NOT_FOUND, "there is no %s \"%s\"", key.kind, key.id);
    return gs_catalog_end_read(catalog, reader, status, err);
}

static json_t *list_kind(gs_index_reader *reader, const void *kind)
{
    return reader->backend->list(reader, kind);
}

gs_status gs_catalog_list(gs_catalog *catalog, const char *kind, json_t **out, gs_error *err)
{
    return gs_catalog_read(catalog, list_kind, kind, out, err);
}

static json_t *list_kinds(gs_index_reader *reader, const void *context)
{
    (void)context;
    return reader->backend->kinds(reader);
}

gs_status gs_catalog_kinds(gs_catalog *catalog, json_t **out, gs_error *err)
{
    return gs_catalog_read(catalog, list_kinds, NULL, out, err);
}

gs_status gs_catalog_revision(gs_catalog *catalog, int64_t *out, gs_error *err)
{
    gs_index_reader *reader;
    gs_status status = gs_catalog_begin_read(catalog, &reader, err);
    *out = status == GS_OK ? reader->backend->progress(reader).revision : 0;
    return gs_catalog_end_read(catalog, reader, status, err);
}
