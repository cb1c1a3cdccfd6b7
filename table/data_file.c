#include "core/clock.h"
#include "core/parallel_pipeline.h"
#include "core/random.h"
#include "core/text.h"
#include "table/bounds.h"
#include "table/location.h"

#include <assert.h>

enum {
    GROUP_ROWS = 128 << 10,
    GROUP_BYTES = 32 << 20,
    MEASURED_COLUMNS = 100, /* keeps the manifests of a wide table small */
    /* Columns are written in order, so a quick one often waits for a slow one before it. */
    COLUMNS_A_THREAD = 3,
};

typedef struct {
    bool measured;
    gs_column_bounds bounds;
} column_state;

struct gs_data_file_writer {
    const gs_table_layout *layout;
    gs_schema schema;
    const gs_column *source; /* in the schema, if the rows hold indexes in its place */
    column_state *columns;
    gs_strings sorted_by;
    gs_parquet_writer *parquet;
    gs_buffer contents;
    gs_data_file *file;
};

gs_status gs_advise_check(gs_status status, gs_error *err)
{
    if (!gs_is_damage(status) || strstr(err->message, GS_CHECK_ADVICE))
        return status;
    return gs_fail(err, status, "%s" GS_CHECK_ADVICE, err->message);
}

static bool is_origin(const gs_column *column)
{
    return strcmp(column->name, GS_SOURCE) == 0 || strcmp(column->name, GS_SOURCE_PARTITION) == 0 ||
           strcmp(column->name, GS_SOURCE_OFFSET) == 0;
}

static void choose_columns(gs_data_file_writer *writer)
{
    const gs_columns *columns = &writer->schema.columns;
    const gs_column *time = gs_columns_find(columns, writer->layout->time_column);
    const gs_strings *sorted_by = writer->layout->parquet.sorted_by;
    assert(time);
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = &columns->items[i];
        assert(column->field_id != 0);
        writer->columns[i].bounds = gs_column_bounds_new();
        /* The bounds of the origins say what to read again if the file is lost. */
        writer->columns[i].measured = !gs_type_is_nested(column->type) &&
                                      (column == time || i < MEASURED_COLUMNS || is_origin(column));
    }
    for (size_t i = 0; sorted_by && i < sorted_by->count; i++) {
        const gs_column *column = gs_columns_find(columns, sorted_by->items[i]);
        if (column) {
            writer->columns[column - columns->items].measured = true;
            gs_strings_add(&writer->sorted_by, column->name);
            *gs_list_add(&writer->file->sorted_by) = column->field_id;
        }
    }
}

gs_data_file_writer *gs_data_file_writer_new(const gs_table_layout *layout, const gs_schema *schema)
{
    gs_data_file_writer *writer =
        gs_new(gs_data_file_writer, .layout = layout, .schema = gs_batch_like(schema),
               .columns = gs_alloc(schema->columns.count, sizeof *writer->columns),
               .file = gs_data_file_new());
    if (layout->sources) {
        gs_column *source = gs_batch_find(&writer->schema, GS_SOURCE);
        gs_column_free(source);
        *source = gs_column_like(layout->sources);
        writer->source = source;
    }
    choose_columns(writer);
    return writer;
}

static gs_column gather(const gs_data_file_writer *writer, const gs_batch *rows, size_t index,
                        const uint32_t *order, size_t count)
{
    const gs_column *model = &writer->schema.columns.items[index],
                    *from = &rows->columns.items[index];
    gs_column gathered = gs_column_like(model == writer->source ? from : model);
    gs_column_gather(&gathered, from, order, count);
    if (model != writer->source)
        return gathered;
    gs_column names = gs_column_like(model);
    gs_column_gather(&names, writer->layout->sources, gs_column_values(&gathered, uint32_t), count);
    gs_column_free(&gathered);
    return names;
}

typedef struct {
    gs_data_file_writer *writer;
    const gs_batch *rows;
    const uint32_t *order;
    size_t count, threads, next_column;
} row_group;

typedef struct {
    row_group *group;
    size_t index;
    gs_column column;
} column_worker;

static gs_status next_column(void *context, bool *at_end, gs_error *err)
{
    (void)err;
    column_worker *self = context;
    gs_column_free(&self->column);
    self->index = self->group->next_column++;
    *at_end = self->index >= self->group->writer->schema.columns.count;
    return GS_OK;
}

static gs_status prepare_column(void *context, gs_error *err)
{
    column_worker *self = context;
    const row_group *group = self->group;
    gs_data_file_writer *writer = group->writer;
    size_t i = self->index;
    self->column = gather(writer, group->rows, i, group->order, group->count);
    if (writer->columns[i].measured)
        gs_column_bounds_add(&writer->columns[i].bounds, &self->column);
    return group->threads > 1 ? gs_parquet_prepare_column(writer->parquet, i, &self->column, err)
                              : GS_OK;
}

static gs_status write_column(void *context, gs_error *err)
{
    column_worker *self = context;
    return gs_parquet_write_column(self->group->writer->parquet, &self->column, err);
}

/* A thread gathers, measures and encodes one column at a time, which so never leaves its cache. */
static gs_status write_group(gs_data_file_writer *writer, const gs_batch *rows,
                             const uint32_t *order, size_t count, gs_error *err)
{
    size_t threads = GS_MIN(writer->layout->parquet.threads, count / GS_BATCH_ROWS);
    row_group group = {
        writer, rows, order, count,
        .threads =
            threads > 1 ? GS_MIN(COLUMNS_A_THREAD * threads, writer->schema.columns.count) : 1};
    column_worker *workers = gs_alloc(group.threads, sizeof *workers);
    for (size_t i = 0; i < group.threads; i++)
        workers[i].group = &group;
    static const gs_pipeline_stage stages[] = {{prepare_column, false}, {write_column, true}};
    gs_status status =
        gs_parallel_pipeline_run(&(gs_parallel_pipeline){next_column, stages, GS_COUNT(stages),
                                                         workers, group.threads, sizeof *workers},
                                 err);
    for (size_t i = 0; i < group.threads; i++)
        gs_column_free(&workers[i].column);
    free(workers);
    return status;
}

void gs_data_file_writer_reserve(gs_data_file_writer *writer, size_t bytes)
{
    gs_buffer_reserve(&writer->contents, bytes);
}

gs_status gs_data_file_writer_add_row_group(gs_data_file_writer *writer, const gs_batch *rows,
                                            const uint32_t *order, size_t count, size_t *taken,
                                            gs_error *err)
{
    assert(count > 0 && rows->rows > 0);
    size_t row_bytes = gs_batch_size(rows) / rows->rows + 1;
    const gs_column *sources = writer->layout->sources;
    size_t source_bytes = sources ? gs_column_size(sources) / sources->rows : 0;
    size_t most = GS_MIN(GROUP_BYTES / (row_bytes + source_bytes) + 1, (size_t)GROUP_ROWS);
    /* Groups of equal size, rather than a last one of a few rows. */
    size_t groups = (count + most - 1) / most;
    *taken = (count + groups - 1) / groups;

    gs_parquet_options options = {.encoding = writer->layout->parquet.encoding,
                                  .sorted_by = &writer->sorted_by,
                                  .plain_page_rows = writer->layout->parquet.plain_page_rows};
    gs_status status = writer->parquet
                           ? GS_OK
                           : gs_parquet_writer_new(&writer->schema, &options, &writer->contents,
                                                   &writer->parquet, err);
    if (status != GS_OK)
        return status;
    /* Growing would copy the file to fresh pages. Encoded rows take up to 3/4 of their memory. */
    if (writer->file->rows == 0)
        gs_buffer_reserve(&writer->contents, count * row_bytes * 3 / 4);
    writer->file->rows += (int64_t)*taken;
    *gs_list_add(&writer->file->split_offsets) = (int64_t)writer->contents.size;
    return write_group(writer, rows, order, *taken, err);
}

size_t gs_data_file_writer_size(const gs_data_file_writer *writer)
{
    return writer->contents.size;
}

/* Frees all but the contents and the file's entry. */
static void stop_encoding(gs_data_file_writer *writer)
{
    for (size_t i = 0; i < writer->schema.columns.count; i++)
        if (writer->columns[i].measured)
            gs_column_bounds_store(&writer->columns[i].bounds, &writer->schema.columns.items[i],
                                   writer->file);
    gs_batch_free(&writer->schema);
    gs_parquet_writer_free(writer->parquet);
    writer->parquet = NULL;
}

void gs_data_file_writer_free(gs_data_file_writer *writer)
{
    if (!writer)
        return;
    stop_encoding(writer);
    gs_strings_free(&writer->sorted_by);
    gs_buffer_free(&writer->contents);
    gs_data_file_free(writer->file);
    free(writer->columns);
    free(writer);
}

static gs_status find_partition(gs_data_file *file, int32_t time_id, const gs_table_layout *layout,
                                gs_error *err)
{
    gs_partitioning partitioning = layout->partitioning;
    int64_t unit_us = gs_partitioning_unit_us(partitioning), times_us[2];
    if (gs_data_file_null_count(file, time_id) != 0 ||
        !gs_data_file_integer_bounds(file, time_id, times_us))
        return gs_fail(err, GS_BAD_INPUT, "a row has no %s", layout->time_column);
    int64_t partition = gs_floor_divide(times_us[0], unit_us);
    if (partition != gs_floor_divide(times_us[1], unit_us))
        return gs_fail(err, GS_BAD_INPUT, "the rows of a file lie in more than one %s",
                       gs_partitioning_name(partitioning));
    int64_t hours = partition * (unit_us / GS_HOUR_US);
    if (hours < INT32_MIN || hours > INT32_MAX)
        return gs_fail(err, GS_BAD_INPUT, "a row's %s is too far from 1970", layout->time_column);
    file->period = (gs_period){partition * unit_us, (partition + 1) * unit_us};
    return GS_OK;
}

/* Folders are named as Spark names them: data/event_time_hour=2024-05-17-09. */
static char *new_path(const char *location, const gs_table_layout *layout, gs_period period)
{
    gs_timestamp_text start = gs_timestamp_format(period.from_us);
    char *end_of_date = start.text + strcspn(start.text, "T");
    *end_of_date = '-';
    end_of_date[layout->partitioning == GS_BY_HOUR ? strlen("-09") : 0] = '\0';
    char *uri = gs_location_uri(location);
    char *path =
        gs_format("%s/data/%s_%s=%s/%s%s%s.parquet", uri, layout->time_column,
                  gs_partitioning_name(layout->partitioning), start.text, gs_uuid_new().text,
                  layout->name_tag ? "-" : "", layout->name_tag ? layout->name_tag : "");
    free(uri);
    return path;
}

bool gs_data_file_is_sparse(const gs_data_file *file)
{
    return gs_text_ends_in(file->path, "-" GS_SPARSE_TAG ".parquet");
}

gs_status gs_data_file_writer_finish(gs_data_file_writer *writer, gs_fs *fs, const char *location,
                                     gs_data_file **out, gs_error *err)
{
    gs_data_file *file = writer->file;
    int32_t time_id = gs_batch_find(&writer->schema, writer->layout->time_column)->field_id;
    gs_status status = gs_parquet_finish(writer->parquet, err);
    stop_encoding(writer);
    if (status == GS_OK)
        status = find_partition(file, time_id, writer->layout, err);
    if (status == GS_OK) {
        file->path = new_path(location, writer->layout, file->period);
        file->format = gs_strdup("PARQUET");
        file->size = (int64_t)writer->contents.size;
        file->written_us = gs_now_us();
        gs_bytes contents = gs_buffer_bytes(&writer->contents);
        status = writer->layout->is_uncached ? gs_fs_write_uncached(fs, file->path, contents, err)
                                             : gs_fs_write(fs, file->path, contents, err);
    }
    *out = status == GS_OK ? file : NULL;
    if (status == GS_OK)
        writer->file = NULL;
    return status;
}

gs_status gs_data_file_write(gs_fs *fs, const char *location, const gs_table_layout *layout,
                             const gs_batch *rows, const uint32_t *order, size_t count,
                             gs_data_file **out, gs_error *err)
{
    assert(count > 0);
    *out = NULL;
    gs_data_file_writer *writer = gs_data_file_writer_new(layout, rows);
    gs_status status = GS_OK;
    for (size_t done = 0, taken; status == GS_OK && done < count; done += taken)
        status = gs_data_file_writer_add_row_group(writer, rows, order + done, count - done, &taken,
                                                   err);
    if (status == GS_OK)
        status = gs_data_file_writer_finish(writer, fs, location, out, err);
    gs_data_file_writer_free(writer);
    return status;
}

void gs_data_files_discard(gs_fs *fs, const gs_data_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (gs_fs_remove(fs, files->items[i]->path, &(gs_error){0}) != GS_OK)
            return;
}

static gs_status measure_rows(gs_data_file_writer *writer, gs_parquet_reader *reader, gs_error *err)
{
    gs_status status = GS_OK;
    for (gs_batch rows = {0}; gs_parquet_next(reader, &rows, &status, err);) {
        for (size_t i = 0; i < rows.columns.count; i++)
            if (writer->columns[i].measured)
                gs_column_bounds_add(&writer->columns[i].bounds, &rows.columns.items[i]);
        writer->file->rows += (int64_t)rows.rows;
    }
    stop_encoding(writer);
    return status;
}

static bool can_be_in_table(const gs_schema *schema, const gs_table_layout *layout)
{
    bool has_ids = true;
    for (size_t i = 0; i < schema->columns.count; i++)
        has_ids &= schema->columns.items[i].field_id != 0;
    return has_ids && gs_batch_find(schema, layout->time_column);
}

gs_status gs_data_file_describe(gs_fs *fs, const char *path, int64_t size,
                                const gs_table_layout *layout, gs_data_file **out, gs_error *err)
{
    *out = NULL;
    gs_parquet_reader *reader;
    gs_status status = gs_parquet_open(fs, path, size, &reader, err);
    if (status != GS_OK)
        return status;
    const gs_schema *schema = gs_parquet_schema(reader);
    gs_data_file_writer *writer = NULL;
    if (!can_be_in_table(schema, layout)) {
        status = gs_fail(err, GS_BAD_INPUT, "%s was not written for this table", path);
        goto done;
    }
    writer = gs_data_file_writer_new(layout, schema);
    status = measure_rows(writer, reader, err);
    if (status == GS_OK)
        status = find_partition(writer->file, gs_batch_find(schema, layout->time_column)->field_id,
                                layout, err);
    if (status == GS_OK) {
        *out = writer->file;
        writer->file = NULL;
        (*out)->path = gs_strdup(path);
        (*out)->format = gs_strdup("PARQUET");
        (*out)->size = size;
    }
done:
    gs_data_file_writer_free(writer);
    gs_parquet_close(reader);
    return status;
}
