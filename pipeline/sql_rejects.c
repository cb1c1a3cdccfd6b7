#include "pipeline/sql_rejects.h"

#include "table/rejects/redaction.h"
#include "table/rejects/rejects.h"

enum {
    MAX_BYTES = 1 << 30,
    MAX_ATTEMPTS = 3,
};

typedef struct {
    gs_table_context events; /* with a table of its own, while it loads */
    gs_buffer loaded;        /* says what the last rows were made of */
} rejects_source;

static void add_rejects(void *rows, const gs_batch *rejects)
{
    if (gs_batch_size(rows) <= MAX_BYTES)
        gs_rejects_append(rows, rejects);
}

static gs_status read_files(const gs_table *table, const gs_strings *paths, gs_batch *rows,
                            gs_error *err)
{
    /* The table has its columns even if there is no file. */
    gs_rejects_add(rows, (gs_origin){.source = ""}, (gs_bytes){0}, "");
    gs_batch_truncate(rows, 0);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < paths->count; i++) {
        status = gs_rejects_visit_file(table, paths->items[i], add_rejects, rows, err);
        if (gs_batch_size(rows) > MAX_BYTES)
            return gs_fail(err, GS_FAILED,
                           "the rejects take over the limit of 1 GiB; query the Parquet files in "
                           "the table's folder " GS_REJECTS_FOLDER ", or delete some");
    }
    return status;
}

static gs_status load_if_changed(rejects_source *source, gs_batch *rows, gs_error *err)
{
    const gs_table *table = source->events.table;
    bool redacts = gs_table_context_redacts_rejects(&source->events);
    gs_strings paths = {0};
    gs_buffer now = {0};
    gs_status status = gs_rejects_list(table, gs_table_location(table), &paths, err);
    gs_buffer_printf(&now, "%d", redacts);
    for (size_t i = 0; i < paths.count; i++)
        gs_buffer_printf(&now, "%s", strrchr(paths.items[i], '/'));
    if (status == GS_OK && !gs_bytes_equal(gs_buffer_bytes(&now), gs_buffer_bytes(&source->loaded)))
        status = read_files(table, &paths, rows, err);
    if (redacts)
        gs_rejects_redact(rows);
    gs_buffer_free(&source->loaded);
    if (status == GS_OK)
        source->loaded = now;
    else
        gs_buffer_free(&now);
    gs_strings_free(&paths);
    return status;
}

/* A file may be revealed or replaced between the listing and its turn. */
static gs_status load_rejects(void *context, gs_batch *rows, gs_error *err)
{
    rejects_source *source = context;
    gs_table_context *events = &source->events;
    const gs_table_settings *table = &events->settings->table;
    gs_status status = GS_NOT_FOUND;
    for (int attempt = 0; status == GS_NOT_FOUND && attempt < MAX_ATTEMPTS; attempt++) {
        gs_batch_free(rows);
        status = gs_table_open_named(events->fs, table->location, table->name, &events->table, err);
        if (status == GS_OK)
            status = load_if_changed(source, rows, err);
        gs_table_close(events->table);
        events->table = NULL;
    }
    return status;
}

static void close_rejects(void *context)
{
    gs_buffer_free(&((rejects_source *)context)->loaded);
    free(context);
}

void gs_sql_add_rejects(gs_session *session, const gs_table_context *table_context)
{
    rejects_source *source = gs_alloc(1, sizeof *source);
    source->events = (gs_table_context){table_context->settings, table_context->fs, NULL};
    gs_session_add_rows(session, "rejects", (gs_row_source){load_rejects, close_rejects, source});
}
