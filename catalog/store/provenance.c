#include "catalog/store/provenance.h"

#include "catalog/store/handle.h"
#include "catalog/store/journal.h"

static char *text_of(const gs_batch *rows, gs_journal_column column)
{
    gs_bytes text = gs_journal_bytes(rows, column, 0);
    return text.data ? gs_strndup(text.data, text.size) : NULL;
}

static gs_status read_row(void *context, const gs_batch *rows, gs_error *err)
{
    (void)err;
    gs_provenance *out = context;
    gs_provenance_free(out);
    gs_bytes original = gs_journal_bytes(rows, GS_JOURNAL_ORIGINAL, 0);
    gs_buffer_append(&out->original, original.data, original.size);
    out->format = text_of(rows, GS_JOURNAL_FORMAT);
    out->provider = text_of(rows, GS_JOURNAL_PROVIDER);
    return GS_OK;
}

gs_status gs_catalog_provenance(gs_catalog *catalog, int64_t revision, gs_provenance *out,
                                gs_error *err)
{
    *out = (gs_provenance){0};
    gs_table *table = NULL;
    gs_journal_range range = {revision - 1, revision, GS_START_OF_TIME, true};
    gs_status status = gs_catalog_open_table(catalog, &table, err);
    if (status == GS_OK)
        status = gs_journal_read(table, range, read_row, out, err);
    gs_table_close(table);
    return status;
}

void gs_provenance_free(gs_provenance *provenance)
{
    gs_buffer_free(&provenance->original);
    free(provenance->format);
    free(provenance->provider);
    *provenance = (gs_provenance){0};
}

gs_status gs_catalog_original(gs_catalog *catalog, gs_catalog_key key, gs_buffer *out,
                              gs_error *err)
{
    json_t *record;
    int64_t revision;
    gs_provenance provenance = {0};
    gs_status status = gs_catalog_get(catalog, key, &record, &revision, err);
    if (status == GS_OK)
        status = gs_catalog_provenance(catalog, revision, &provenance, err);
    if (status == GS_OK && provenance.original.size == 0)
        status = gs_fail(err, GS_NOT_FOUND, "\"%s\" has no original", key.id);
    if (status == GS_OK)
        gs_buffer_append(out, provenance.original.data, provenance.original.size);
    gs_provenance_free(&provenance);
    json_decref(record);
    return status;
}
