/* The latest rejects, with their reasons. */
#include "table/rejects/rejects.h"
#include "core/reject_kind.h"
#include "pipeline/table_context.h"
#include "serve/services.h"
#include "serve/tables.h"
#include "table/rejects/redaction.h"

enum {
    MAX_REJECTS = 500,
    MAX_FILES = 50,
    SHOWN_BYTES = 240,
};

static json_t *printable(const gs_batch *rejects, const char *column, size_t row, size_t max_size)
{
    return gs_reply_string(gs_column_bytes(gs_batch_find(rejects, column), row), max_size);
}

static void add_rejects(json_t *list, const gs_table_context *table_context,
                        const char *wanted_kind, gs_batch *rejects, size_t most)
{
    if (gs_table_context_redacts_rejects(table_context))
        gs_rejects_redact(rejects);
    for (size_t row = rejects->rows; row-- > 0 && json_array_size(list) < most;) {
        const gs_column *kinds = gs_batch_find(rejects, GS_REJECT_KIND_COLUMN);
        const char *kind = gs_reject_kind_name(
            kinds ? gs_reject_kind_named(gs_column_bytes(kinds, row)) : GS_REJECT_UNKNOWN);
        if (wanted_kind && strcmp(kind, wanted_kind) != 0)
            continue;
        int64_t time_us = gs_column_values(gs_batch_find(rejects, "rejected_at"), int64_t)[row];
        json_array_append_new(
            list,
            json_pack("{ss ss so si sI so so}", "kind", kind, "rejected_at",
                      gs_timestamp_format(time_us).text, "source",
                      printable(rejects, GS_SOURCE, row, SIZE_MAX), "partition",
                      gs_column_values(gs_batch_find(rejects, GS_SOURCE_PARTITION), int32_t)[row],
                      "offset",
                      (json_int_t)gs_column_values(gs_batch_find(rejects, GS_SOURCE_OFFSET),
                                                   int64_t)[row],
                      "reason", printable(rejects, "reason", row, SIZE_MAX), "record",
                      printable(rejects, "bytes", row, SHOWN_BYTES)));
    }
}

/* A file may hold millions, so no more of it is read than fills the list. */
static gs_status add_file(json_t *list, const gs_table_context *table_context, const char *kind,
                          const char *path, gs_error *err)
{
    gs_parquet_reader *reader = NULL;
    gs_batch rejects = {0};
    gs_status status = gs_parquet_open(table_context->fs, path, -1, &reader, err);
    while (json_array_size(list) < MAX_REJECTS && gs_parquet_next(reader, &rejects, &status, err))
        add_rejects(list, table_context, kind, &rejects, MAX_REJECTS);
    gs_batch_free(&rejects);
    gs_parquet_close(reader);
    /* It may have been revealed under its final name since it was listed. */
    return status == GS_NOT_FOUND ? GS_OK : gs_advise_check(status, err);
}

static gs_status gather(const gs_table_context *table_context, const char *kind, json_t *list,
                        gs_error *err)
{
    const char *location = table_context->settings->table.location;
    gs_strings paths = {0};
    gs_batch pushes = {0};
    gs_status status = gs_rejects_list(table_context->table, location, &paths, err);
    for (size_t i = 0; status == GS_OK && i < GS_MIN(paths.count, MAX_FILES) &&
                       json_array_size(list) < MAX_REJECTS;
         i++)
        status = add_file(list, table_context, kind, paths.items[paths.count - 1 - i], err);
    if (status == GS_OK)
        status = gs_reference_rejects(table_context->fs, location, &pushes, err);
    add_rejects(list, table_context, kind, &pushes, json_array_size(list) + MAX_REJECTS);
    gs_batch_free(&pushes);
    gs_strings_free(&paths);
    return status;
}

static gs_status get_rejects(void *context, gs_request *request, gs_error *err)
{
    const gs_tables *tables = context;
    if (!tables->watcher)
        return gs_fail(err, GS_NOT_FOUND, "this config has no table");
    if (gs_tables_check(tables, err) != GS_OK)
        return GS_UNAVAILABLE;
    gs_table_context table_context;
    json_t *list = json_array();
    gs_status status = gs_table_context_open(tables->table_context.settings, &table_context, err);
    if (status == GS_OK)
        status = gather(&table_context, gs_request_parameter(request, "kind"), list, err);
    gs_table_context_close(&table_context);
    gs_reply_json(request, 200, NULL, list);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

const gs_service gs_rejects_service = {
    .routes = (const gs_route[]){{"GET", "/api/rejects", GS_READ, get_rejects}, {0}},
    .base = &gs_tables_service,
};
