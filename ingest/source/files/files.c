#include "ingest/source/files/files.h"

#include "core/log.h"
#include "core/type_inference.h"
#include "ingest/mapping/numerals.h"
#include "ingest/source/files/survey.h"
#include "io/fs/find.h"

#include <inttypes.h>

typedef struct {
    char *path;
    gs_file_length length;
    gs_input_reader_options options;
    bool is_unfinished;       /* so much so that no more of it can be decoded */
    gs_input_reader *waiting; /* a pipe stays open from its check until its turn */
    gs_date_order date_order;
} input_file;

enum {
    PREVIEW_CHUNKS = 4
};

struct gs_files {
    gs_mapping *mapping;
    const atomic_bool *stop;
    gs_fingerprint *const *contents; /* for the survey; may be NULL */
    bool is_preview, is_cut_short;
    gs_file_options options;
    input_file *inputs;
    size_t count;
    gs_columns surveyed; /* of the events */
    gs_strings texts;    /* those that are known to be text */

    input_file *current;
    gs_input_reader *reader;
    gs_file_chunk chunk;
    char *source;
    int64_t skipped;
    gs_origin_test *wants; /* NULL for all records */
    void *context;
};

static gs_status name_file(const input_file *file, gs_status status, gs_error *err)
{
    return status == GS_OK ? status : gs_fail_in(err, status, "%s", gs_input_name(file->path));
}

/* Turns a failure to decode a file that is still being written into the end of that file. */
static gs_status excuse_unfinished(input_file *file, gs_status status, const gs_error *err)
{
    if (!file->options.length ||
        !gs_file_fails_as_unfinished(file->options.cluster, file->path, file->length, status))
        return status;
    gs_log(GS_LOG_INFO, "%s cannot be read yet: %s", file->path, err->message);
    file->is_unfinished = true;
    return GS_OK;
}

typedef struct {
    gs_files *files;
    const char *path;
    gs_schema *fields;
    gs_date_evidence dates;
} file_survey;

/* Looks at the batch in which a column turns out to be text. It does not show the value, which may
 * be an id that is yet to be hashed. */
static void warn_of_doubtful_numbers(gs_files *files, const char *path, const gs_batch *events)
{
    const int64_t *offsets = gs_column_values(gs_batch_find(events, GS_SOURCE_OFFSET), int64_t);
    for (size_t i = 0, next = 0; i < events->columns.count; i++) {
        const gs_column *column = &events->columns.items[i],
                        *known = gs_columns_find_next(&files->surveyed, column->name, &next);
        if (!column->guessed || column->type.kind != GS_STRING || !known ||
            !(known->surveyed & GS_INFERRED_STRING) ||
            gs_strings_contain(&files->texts, column->name))
            continue;
        gs_strings_add(&files->texts, column->name);
        size_t row = gs_numerals_find_doubtful(column);
        if (row == column->rows)
            continue;
        gs_log(GS_LOG_WARNING,
               "%s: \"%s\" is read as text, since record %" PRId64
               " has no plain number in it; mend that, or declare its type in fields.types",
               gs_input_name(path), column->name, offsets[row] + 1);
    }
}

/* Only rows that become events count: a row of units or of totals must not make a column text. */
static void survey_payloads(void *context, gs_records *payloads)
{
    file_survey *survey = context;
    gs_files *files = survey->files;
    gs_mapping_expose(files->mapping, &payloads->rows);
    gs_survey_add(&survey->fields->columns, &payloads->rows.columns, false);
    gs_decoded_batch decoded = {0};
    gs_mapping_survey(files->mapping, payloads, &survey->dates, &decoded);
    for (size_t i = 0; i < decoded.events.count; i++) {
        gs_survey_add(&files->surveyed, &decoded.events.items[i].columns, true);
        if (!files->is_preview)
            warn_of_doubtful_numbers(files, survey->path, &decoded.events.items[i]);
    }
    gs_decoded_batch_free(&decoded);
}

static gs_status survey_rows(gs_files *files, gs_input_reader *reader, input_file *file,
                             gs_schema *fields, gs_error *err)
{
    gs_file_chunk chunk = {.next.source = ""};
    file_survey survey = {.files = files, .path = file->path, .fields = fields};
    gs_status status;
    for (size_t count = 0;
         (status = gs_input_reader_read(reader, &chunk, err)) == GS_OK && chunk.records > 0;
         count++) {
        if (files->is_preview && count == PREVIEW_CHUNKS) {
            files->is_cut_short = true;
            break;
        }
        if (files->stop && *files->stop) {
            status = gs_fail(err, GS_UNAVAILABLE, "the run is stopping");
            break;
        }
        gs_decoded_batch without_payloads = {0};
        gs_records records = gs_file_chunk_records(&chunk);
        gs_mapping_open_envelopes(files->mapping, &records, &without_payloads, survey_payloads,
                                  &survey);
        gs_decoded_batch_free(&without_payloads);
    }
    gs_file_chunk_free(&chunk);
    if (status != GS_OK || files->is_cut_short)
        return status;
    return gs_time_resolve_order(&survey.dates, &file->date_order, err);
}

static gs_status survey_file(gs_files *files, input_file *file, gs_schema *all_fields,
                             bool *knows_all_fields, gs_error *err)
{
    gs_input_reader *reader;
    gs_status status = gs_input_reader_open(file->path, &file->options, &reader, err);
    if (status != GS_OK) {
        *knows_all_fields = false;
        return excuse_unfinished(file, status, err);
    }
    const gs_schema *declared = gs_input_reader_schema(reader);
    gs_schema fields = {0};
    if (declared) {
        gs_schema payloads;
        status = gs_mapping_payload_schema(files->mapping, declared, &payloads, err);
        if (status == GS_OK)
            status = gs_mapping_check(files->mapping, &payloads, err);
        gs_survey_add(&fields.columns, &payloads.columns, false);
        gs_batch_free(&payloads);
    }
    if (status == GS_OK && gs_input_reader_is_text(reader) && !gs_input_reader_is_pipe(reader))
        status = excuse_unfinished(file, survey_rows(files, reader, file, &fields, err), err);
    bool has_all_fields = fields.columns.count > 0 && fields.columns.count <= GS_MAX_COLUMNS &&
                          (declared || !files->is_cut_short);
    if (status == GS_OK && !declared && has_all_fields)
        status = gs_mapping_check(files->mapping, &fields, err);
    *knows_all_fields &= has_all_fields;
    gs_survey_add(&all_fields->columns, &fields.columns, false);
    gs_batch_free(&fields);

    if (gs_input_reader_is_pipe(reader))
        file->waiting = reader;
    else
        gs_input_reader_close(reader);
    return status;
}

gs_status gs_files_open(gs_fs *cluster, const gs_strings *paths, const gs_file_options *options,
                        gs_mapping *mapping, gs_files **out, gs_error *err)
{
    return gs_files_open_growing(cluster, paths, NULL, NULL, options, mapping, NULL, out, err);
}

static input_file *add_input(gs_files *files, gs_fs *cluster, const char *path,
                             const gs_file_length *length)
{
    input_file *file = &files->inputs[files->count++];
    file->path = gs_strdup(path);
    file->length = length ? *length : (gs_file_length){0};
    file->options = (gs_input_reader_options){.file = files->options,
                                              .mapping = files->mapping,
                                              .cluster = gs_fs_is_remote(path) ? cluster : NULL,
                                              .length = length ? &file->length : NULL};
    return file;
}

static gs_status survey_all(gs_files *files, gs_fs *cluster, const gs_strings *paths,
                            const gs_file_length *lengths, const gs_file_options *options,
                            gs_error *err)
{
    files->options = options ? *options : (gs_file_options){0};
    files->inputs = gs_alloc(paths->count, sizeof *files->inputs);

    gs_status status = GS_OK;
    gs_schema fields = {0};
    bool knows_all_fields = paths->count > 0;
    for (size_t i = 0; status == GS_OK && i < paths->count; i++) {
        input_file *file = add_input(files, cluster, paths->items[i], lengths ? &lengths[i] : NULL);
        if (files->contents && !gs_fingerprint_is_whole(files->contents[i]))
            file->options.observer = gs_fingerprint_observer_new(files->contents[i]);
        status = name_file(file, survey_file(files, file, &fields, &knows_all_fields, err), err);
        gs_fingerprint_observer_free(&file->options.observer);
    }
    if (status == GS_OK && knows_all_fields)
        status = gs_mapping_check_rules(files->mapping, &fields, err);
    gs_batch_free(&fields);
    return status;
}

gs_status gs_files_open_growing(gs_fs *cluster, const gs_strings *paths,
                                const gs_file_length *lengths, gs_fingerprint *const *contents,
                                const gs_file_options *options, gs_mapping *mapping,
                                const atomic_bool *stop, gs_files **out, gs_error *err)
{
    gs_files *files = gs_new(gs_files, .mapping = mapping, .stop = stop, .contents = contents);
    gs_status status = survey_all(files, cluster, paths, lengths, options, err);
    return gs_hand_over(status, files, gs_files_close, out);
}

gs_status gs_files_check(gs_fs *cluster, const gs_strings *paths, const gs_file_length *lengths,
                         const gs_file_options *options, gs_mapping *mapping, bool is_preview,
                         gs_error *err)
{
    gs_files *files = gs_new(gs_files, .mapping = mapping, .is_preview = is_preview);
    gs_status status = survey_all(files, cluster, paths, lengths, options, err);
    gs_files_close(files);
    return status;
}

static void leave_file(gs_files *files)
{
    gs_input_reader_close(files->reader);
    files->reader = NULL;
    gs_file_chunk_free(&files->chunk);
    free(files->source);
}

void gs_files_close(gs_files *files)
{
    if (!files)
        return;
    leave_file(files);
    for (size_t i = 0; i < files->count; i++) {
        gs_input_reader_close(files->inputs[i].waiting);
        free(files->inputs[i].path);
    }
    gs_columns_free(&files->surveyed);
    gs_strings_free(&files->texts);
    free(files->inputs);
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
    if (files->reader || file->is_unfinished)
        return GS_OK;
    return name_file(file, gs_input_reader_open(file->path, &file->options, &files->reader, err),
                     err);
}

void gs_files_choose(gs_files *files, gs_origin_test *wants, void *context)
{
    files->wants = wants;
    files->context = context;
}

static bool is_wanted(const gs_files *files, int64_t offset)
{
    return offset >= files->skipped &&
           (!files->wants ||
            files->wants(files->context,
                         (gs_row_origin){gs_bytes_of(files->source), .offset = offset}));
}

static void take_wanted_rejects(gs_files *files, gs_batch *out)
{
    gs_batch *rejects = &files->chunk.rejects;
    if (rejects->rows == 0)
        return;
    const int64_t *offsets = gs_column_values(gs_batch_find(rejects, GS_SOURCE_OFFSET), int64_t);
    uint32_t *wanted = gs_alloc(rejects->rows, sizeof *wanted);
    size_t count = 0;
    for (uint32_t row = 0; row < rejects->rows; row++)
        if (is_wanted(files, offsets[row]))
            wanted[count++] = row;
    gs_batch_keep(rejects, wanted, count);
    gs_rejects_take(out, rejects);
    free(wanted);
}

static void map_chunk(gs_files *files, gs_decoded_batch *out)
{
    take_wanted_rejects(files, &out->rejects);
    gs_records records = gs_file_chunk_records(&files->chunk);
    uint32_t *rows = gs_resize(NULL, records.rows.rows, sizeof *rows);
    size_t count = 0, first = out->events.count;
    for (uint32_t row = 0; row < records.rows.rows; row++)
        if (is_wanted(files, records.origins[row].offset))
            rows[count++] = row;
    gs_record_subset wanted;
    gs_record_subset_take(&wanted, &records, rows, count);
    gs_mapping_apply(files->mapping, &wanted.records, out);
    for (size_t i = first; i < out->events.count; i++)
        gs_survey_annotate(&files->surveyed, &out->events.items[i].columns);
    gs_envelope_count_tombstones(gs_mapping_envelope(files->mapping), out);
    gs_record_subset_free(&wanted);
    free(rows);
}

uint64_t gs_files_fetched(const gs_files *files)
{
    return files->reader ? gs_input_reader_fetched(files->reader) : 0;
}

bool gs_files_is_idle(const gs_files *files)
{
    return files->reader && gs_input_reader_is_idle(files->reader);
}

gs_status gs_files_read(gs_files *files, gs_decoded_batch *out, size_t *records, gs_error *err)
{
    gs_file_chunk *chunk = &files->chunk;
    *records = 0;
    if (files->current->is_unfinished)
        return GS_OK;
    gs_status status;
    do
        status = gs_input_reader_read(files->reader, chunk, err);
    while (status == GS_OK && chunk->records > 0 && chunk->next.offset <= files->skipped);

    if (status == GS_OK && chunk->records > 0) {
        *records = GS_MIN(chunk->records, (size_t)(chunk->next.offset - files->skipped));
        map_chunk(files, out);
    }
    return name_file(files->current, excuse_unfinished(files->current, status, err), err);
}

int64_t gs_files_position(const gs_files *files)
{
    return files->chunk.next.offset;
}

gs_tail gs_files_tail(const gs_files *files)
{
    return files->current->is_unfinished ? GS_TAIL_LEFT : gs_input_reader_tail(files->reader);
}
