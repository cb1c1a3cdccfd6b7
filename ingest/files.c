#include "ingest/files.h"

#include "ingest/files_reader.h"
#include "ingest/files_survey.h"

typedef struct {
    char *path;
    gs_reader *waiting; /* a pipe stays open from its check until its turn */
    gs_date_order date_order;
} input_file;

struct gs_files {
    gs_mapping *mapping;
    gs_reader_options options;
    char *format;
    input_file *inputs;
    size_t count;
    gs_columns surveyed; /* of the events */

    const input_file *current;
    gs_reader *reader;
    gs_chunk chunk;
    char *source;
    int64_t skipped;
};

static gs_status name_file(const input_file *file, gs_status status, gs_error *err)
{
    return status == GS_OK ? status : gs_fail_in(err, status, "%s", gs_input_name(file->path));
}

/* Only rows that become events count: a row of units or of totals must not make a column text. */
static gs_status survey_rows(gs_files *files, gs_reader *reader, input_file *file,
                             gs_schema *fields, gs_error *err)
{
    gs_chunk chunk = {.next.source = ""};
    gs_date_evidence dates = {0};
    gs_status status;
    while ((status = gs_reader_read(reader, &chunk, err)) == GS_OK && chunk.records > 0) {
        gs_mapping_expose(files->mapping, &chunk.rows);
        gs_survey_add(&fields->columns, &chunk.rows.columns, false);
        if (fields->columns.count > GS_MAX_COLUMNS) {
            status =
                gs_fail(err, GS_BAD_INPUT, "more than the limit of %d columns", GS_MAX_COLUMNS);
            break;
        }
        gs_harvest harvest = {0};
        gs_records records = gs_chunk_records(&chunk);
        gs_mapping_rehearse(files->mapping, &records, &dates, &harvest);
        for (size_t i = 0; i < harvest.events.count; i++)
            gs_survey_add(&files->surveyed, &harvest.events.items[i].columns, true);
        gs_harvest_free(&harvest);
    }
    gs_chunk_free(&chunk);
    return status == GS_OK ? gs_time_settle_order(&dates, &file->date_order, err) : status;
}

static gs_status survey_file(gs_files *files, input_file *file, gs_schema *all_fields,
                             bool *knows_all_fields, gs_error *err)
{
    gs_reader *reader;
    gs_status status = gs_reader_open(file->path, &files->options, &reader, err);
    if (status != GS_OK)
        return status;
    const gs_schema *declared = gs_reader_schema(reader);
    gs_schema fields = {0};
    if (declared) {
        status = gs_mapping_check(files->mapping, declared, err);
        gs_survey_add(&fields.columns, &declared->columns, false);
    }
    if (status == GS_OK && gs_reader_is_text(reader) && !gs_reader_is_pipe(reader))
        status = survey_rows(files, reader, file, &fields, err);
    if (status == GS_OK && !declared && fields.columns.count > 0)
        status = gs_mapping_check(files->mapping, &fields, err);
    *knows_all_fields &= fields.columns.count > 0;
    gs_survey_add(&all_fields->columns, &fields.columns, false);
    gs_batch_free(&fields);

    if (gs_reader_is_pipe(reader))
        file->waiting = reader;
    else
        gs_reader_close(reader);
    return status;
}

gs_status gs_files_open(gs_fs *cluster, const gs_strings *paths, const char *format,
                        gs_mapping *mapping, gs_files **out, gs_error *err)
{
    gs_files *files = gs_alloc(1, sizeof *files);
    files->mapping = mapping;
    files->format = gs_strdup(format);
    files->options =
        (gs_reader_options){.format = files->format, .mapping = mapping, .cluster = cluster};
    files->inputs = gs_alloc(paths->count, sizeof *files->inputs);

    gs_status status = GS_OK;
    gs_schema fields = {0};
    bool knows_all_fields = paths->count > 0;
    while (status == GS_OK && files->count < paths->count) {
        input_file *file = &files->inputs[files->count];
        file->path = gs_strdup(paths->items[files->count++]);
        status = name_file(file, survey_file(files, file, &fields, &knows_all_fields, err), err);
    }
    if (status == GS_OK && knows_all_fields)
        status = gs_mapping_check_rules(mapping, &fields, err);
    gs_batch_free(&fields);
    if (status == GS_OK)
        *out = files;
    else
        gs_files_close(files);
    return status;
}

static void leave_file(gs_files *files)
{
    gs_reader_close(files->reader);
    files->reader = NULL;
    gs_chunk_free(&files->chunk);
    free(files->source);
}

void gs_files_close(gs_files *files)
{
    if (!files)
        return;
    leave_file(files);
    for (size_t i = 0; i < files->count; i++) {
        gs_reader_close(files->inputs[i].waiting);
        free(files->inputs[i].path);
    }
    gs_columns_free(&files->surveyed);
    free(files->inputs);
    free(files->format);
    free(files);
}

gs_status gs_files_start(gs_files *files, size_t index, const char *source, int64_t skipped,
                         gs_error *err)
{
    input_file *file = &files->inputs[index];
    leave_file(files);
    files->current = file;
    files->chunk.next.source = files->source = gs_strdup(source);
    files->skipped = skipped;
    gs_mapping_set_date_order(files->mapping, file->date_order);
    files->reader = file->waiting;
    file->waiting = NULL;
    if (files->reader)
        return GS_OK;
    return name_file(file, gs_reader_open(file->path, &files->options, &files->reader, err), err);
}

static void drop_skipped(gs_batch *rows, int64_t skipped)
{
    if (rows->rows == 0)
        return;
    const int64_t *offsets = gs_column_values(gs_batch_find(rows, GS_SOURCE_OFFSET), int64_t);
    uint32_t *kept = gs_alloc(rows->rows, sizeof *kept);
    size_t count = 0;
    for (size_t row = 0; row < rows->rows; row++)
        if (offsets[row] >= skipped)
            kept[count++] = (uint32_t)row;
    gs_batch_keep(rows, kept, count);
    free(kept);
}

static void harvest_chunk(gs_files *files, bool is_partly_skipped, gs_harvest *out)
{
    gs_harvest harvest = {.rejects = gs_batch_move(&files->chunk.rejects)};
    gs_records records = gs_chunk_records(&files->chunk);
    gs_mapping_apply(files->mapping, &records, &harvest);
    for (size_t i = 0; i < harvest.events.count; i++) {
        gs_batch *events = &harvest.events.items[i];
        gs_survey_annotate(&files->surveyed, &events->columns);
        if (is_partly_skipped)
            drop_skipped(events, files->skipped);
        if (events->rows > 0)
            *gs_list_add(&out->events) = gs_batch_move(events);
    }
    if (is_partly_skipped)
        drop_skipped(&harvest.rejects, files->skipped);
    if (out->rejects.columns.count == 0)
        out->rejects = gs_batch_move(&harvest.rejects);
    else if (harvest.rejects.rows > 0)
        gs_batch_append(&out->rejects, &harvest.rejects, 0, harvest.rejects.rows);
    gs_harvest_free(&harvest);
}

uint64_t gs_files_fetched(const gs_files *files)
{
    return gs_reader_fetched(files->reader);
}

bool gs_files_is_idle(const gs_files *files)
{
    return gs_reader_is_idle(files->reader);
}

gs_status gs_files_read(gs_files *files, gs_harvest *out, size_t *records, gs_error *err)
{
    gs_chunk *chunk = &files->chunk;
    gs_status status;
    do
        status = gs_reader_read(files->reader, chunk, err);
    while (status == GS_OK && chunk->records > 0 && chunk->next.offset <= files->skipped);

    *records = 0;
    if (status == GS_OK && chunk->records > 0) {
        *records = GS_MIN(chunk->records, (size_t)(chunk->next.offset - files->skipped));
        harvest_chunk(files, *records < chunk->records, out);
    }
    return name_file(files->current, status, err);
}
