#include "catalog/store/handle.h"

gs_status gs_catalog_open(const gs_catalog_options *options, gs_catalog **out, gs_error *err)
{
    gs_catalog *catalog = gs_new(
        gs_catalog, .options = *options, .write_lock = PTHREAD_MUTEX_INITIALIZER,
        .regions_lock = PTHREAD_MUTEX_INITIALIZER, .readers_lock = PTHREAD_MUTEX_INITIALIZER);
    gs_status status = gs_fs_open(options->location, &options->fs, &catalog->fs, err);
    if (status == GS_OK)
        status =
            gs_journal_open(catalog->fs, options->location, options->create, &catalog->table, err);
    if (status == GS_OK)
        status = gs_search_index_open(options->index_path, catalog->table, options->reindex,
                                      &catalog->db, err);
    return gs_hand_over(status, catalog, gs_catalog_close, out);
}

void gs_catalog_close(gs_catalog *catalog)
{
    if (!catalog)
        return;
    gs_list_free_pointers(&catalog->idle_readers, gs_db_close);
    gs_regions_free(catalog->regions);
    gs_db_close(catalog->db);
    gs_table_close(catalog->table);
    gs_fs_close(catalog->fs);
    free(catalog);
}

gs_status gs_catalog_refresh(gs_catalog *catalog, gs_error *err)
{
    pthread_mutex_lock(&catalog->write_lock);
    gs_status status = gs_table_refresh(catalog->table, err);
    if (status == GS_OK)
        status = gs_search_index_refresh(catalog->db, catalog->table, err);
    pthread_mutex_unlock(&catalog->write_lock);
    return status;
}

gs_status gs_catalog_merge_step(gs_catalog *catalog, bool *done, gs_error *err)
{
    pthread_mutex_lock(&catalog->write_lock);
    gs_status status = gs_search_index_merge_step(catalog->db, done, err);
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

gs_status gs_catalog_begin_read(gs_catalog *catalog, gs_db **out, gs_error *err)
{
    pthread_mutex_lock(&catalog->readers_lock);
    size_t *idle = &catalog->idle_readers.count;
    *out = *idle > 0 ? catalog->idle_readers.items[--*idle] : NULL;
    pthread_mutex_unlock(&catalog->readers_lock);
    gs_status status = *out ? GS_OK : gs_db_open(catalog->options.index_path, out, err);
    if (status == GS_OK)
        gs_db_run(*out, "BEGIN", "");
    return status;
}

gs_status gs_catalog_end_read(gs_catalog *catalog, gs_db *db, gs_status status, gs_error *err)
{
    if (!db)
        return status;
    status = gs_db_finish(db, status, err);
    pthread_mutex_lock(&catalog->readers_lock);
    *gs_list_add(&catalog->idle_readers) = db;
    pthread_mutex_unlock(&catalog->readers_lock);
    return status;
}

gs_status gs_catalog_read(gs_catalog *catalog, json_t *(*read)(gs_db *db, const void *context),
                          const void *context, json_t **out, gs_error *err)
{
    gs_db *db;
    gs_status status = gs_catalog_begin_read(catalog, &db, err);
    json_t *found = status == GS_OK ? read(db, context) : NULL;
    status = gs_catalog_end_read(catalog, db, status, err);
    return gs_hand_over(status, found, json_decref, out);
}

gs_status gs_catalog_get(gs_catalog *catalog, gs_catalog_key key, json_t **out, int64_t *revision,
                         gs_error *err)
{
    gs_db *db;
    gs_indexed_entry state = {0};
    gs_status status = gs_catalog_begin_read(catalog, &db, err);
    if (status == GS_OK)
        state = gs_search_index_find(db, key);
    *out = state.revision
               ? json_loadb(state.document.data, state.document.size, JSON_DECODE_ANY, NULL)
               : NULL;
    if (revision)
        *revision = state.revision;
    if (status == GS_OK && !*out)
        status = gs_fail(err, GS_NOT_FOUND, "there is no %s \"%s\"", key.kind, key.id);
    return gs_catalog_end_read(catalog, db, status, err);
}

static json_t *list_kind(gs_db *db, const void *kind)
{
    return gs_search_index_list(db, kind);
}

gs_status gs_catalog_list(gs_catalog *catalog, const char *kind, json_t **out, gs_error *err)
{
    return gs_catalog_read(catalog, list_kind, kind, out, err);
}

static json_t *list_kinds(gs_db *db, const void *context)
{
    (void)context;
    return gs_search_index_kinds(db);
}

gs_status gs_catalog_kinds(gs_catalog *catalog, json_t **out, gs_error *err)
{
    return gs_catalog_read(catalog, list_kinds, NULL, out, err);
}

gs_status gs_catalog_revision(gs_catalog *catalog, int64_t *out, gs_error *err)
{
    gs_db *db;
    gs_status status = gs_catalog_begin_read(catalog, &db, err);
    *out = status == GS_OK ? gs_search_index_progress(db).revision : 0;
    return gs_catalog_end_read(catalog, db, status, err);
}
