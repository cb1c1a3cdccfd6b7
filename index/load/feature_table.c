#include "index/load/feature_table.h"

#include "core/cast.h"
#include "core/text.h"
#include "ingest/source/files/survey.h"
#include "io/gdal/dataset.h"

#include <inttypes.h>
#include <unistd.h>

static bool is_header(const gs_schema *row, const void *context)
{
    const gs_feature_file *file = context;
    /* A lone "Geometry" may be a title, or the name of a group of columns. */
    return (gs_usual_shape_column(row) && (row->columns.count > 1 || !file->id_field)) ||
           (file->is_header && file->is_header(row, file->context));
}

static gs_status check_chunk(const gs_file_chunk *chunk, gs_error *err)
{
    if (chunk->rejects.rows > 0) {
        gs_bytes reason = gs_column_bytes(gs_batch_find(&chunk->rejects, "reason"), 0);
        return gs_fail(err, GS_BAD_INPUT, "%.*s", (int)reason.size, reason.data);
    }
    const char *nul =
        chunk->bytes.size > 0 ? memchr(chunk->bytes.data, '\0', chunk->bytes.size) : NULL;
    for (const gs_record_place *place = chunk->places.items; nul && place->line > 0; place++)
        if (nul < chunk->bytes.data + place->end)
            return gs_fail(err, GS_BAD_INPUT,
                           "line %" PRId64
                           ": it holds a NUL byte; the file is damaged, or is not UTF-8 text",
                           place->line);
    return GS_OK;
}

/* JSON names its columns row by row. */
static gs_status survey_columns(gs_feature_table *table, gs_error *err)
{
    gs_file_chunk chunk = {.next.source = ""};
    gs_status status;
    while ((status = gs_input_reader_read(table->reader, &chunk, err)) == GS_OK &&
           (status = check_chunk(&chunk, err)) == GS_OK && chunk.records > 0)
        gs_survey_add(&table->columns.columns, &chunk.rows.columns, false);
    gs_file_chunk_free(&chunk);
    if (status == GS_OK && table->columns.columns.count == 0)
        return gs_fail(err, GS_BAD_INPUT, "it is empty");
    return status == GS_OK ? gs_input_reader_rewind(table->reader, err) : status;
}

static void conform(gs_batch *rows, const gs_schema *columns)
{
    gs_batch conformed = gs_batch_like(columns);
    conformed.rows = rows->rows;
    for (size_t i = 0; i < conformed.columns.count; i++) {
        gs_column *column = &conformed.columns.items[i];
        const gs_column *given = gs_batch_find(rows, column->name);
        if (given)
            gs_cast_append(column, given, NULL);
        else
            gs_column_add_nulls(column, rows->rows);
    }
    gs_batch_free(rows);
    *rows = conformed;
}

gs_status gs_feature_table_read(gs_feature_table *table, gs_file_chunk *chunk, gs_error *err)
{
    gs_status status = gs_input_reader_read(table->reader, chunk, err);
    if (status == GS_OK && !gs_input_reader_schema(table->reader))
        conform(&chunk->rows, &table->columns);
    return status == GS_OK ? check_chunk(chunk, err) : status;
}

static size_t index_of(const gs_feature_table *table, const gs_column *column)
{
    const gs_column *first = table->columns.columns.items;
    return column && first ? (size_t)(column - first) : GS_NO_COLUMN;
}

static bool is_attribute(const gs_feature_table *table, size_t index)
{
    return index != table->shape &&
           strcmp(table->columns.columns.items[index].name, GS_KEY_COLUMN) != 0;
}

/* Ends the message with the names of the attributes. */
static gs_status list_fields(const gs_feature_table *table, gs_status status, gs_error *err)
{
    gs_buffer names = {0};
    for (size_t i = 0; i < table->columns.columns.count; i++)
        if (is_attribute(table, i))
            gs_gdal_list_name(&names, table->columns.columns.items[i].name);
    gs_error_set(err, "%s; the fields are: %s", err->message,
                 names.size ? gs_buffer_text(&names) : "(none)");
    gs_buffer_free(&names);
    return status;
}

static gs_status find_field(const gs_feature_table *table, const char *name, size_t *out,
                            gs_error *err)
{
    *out = index_of(table, gs_batch_find(&table->columns, name));
    if (*out != GS_NO_COLUMN && is_attribute(table, *out))
        return GS_OK;
    return list_fields(table, gs_fail(err, GS_BAD_CONFIG, "there is no field \"%s\"", name), err);
}

static gs_status find_roles(const gs_feature_file *file, gs_feature_table *table, gs_error *err)
{
    const char *declared = gs_input_reader_geometry(table->reader)->column;
    table->shape = index_of(table, declared ? gs_batch_find(&table->columns, declared)
                                            : gs_usual_shape_column(&table->columns));
    table->id = index_of(table, gs_batch_find(&table->columns, GS_KEY_COLUMN));
    if (file->needs_shapes && table->shape == GS_NO_COLUMN) {
        gs_error_set(err, "it has no shapes, which go in a column named WKT or geometry");
        return list_fields(table, GS_BAD_INPUT, err);
    }
    gs_status status = file->id_field && table->id == GS_NO_COLUMN
                           ? find_field(table, file->id_field, &table->id, err)
                           : GS_OK;
    for (size_t i = 0; status == GS_OK && i < file->field_count; i++)
        status = find_field(table, file->fields[i], &(size_t){0}, err);
    if (status == GS_OK && table->id != GS_NO_COLUMN &&
        gs_type_is_nested(table->columns.columns.items[table->id].type))
        return gs_fail(err, GS_BAD_CONFIG, "the field \"%s\" holds lists, which cannot be ids",
                       file->id_field);
    return status;
}

char *gs_feature_table_prj(const char *path)
{
    if (!gs_text_ends_in(path, ".csv") && !gs_text_ends_in(path, ".tsv"))
        return NULL;
    char *prj = gs_format("%.*s.prj", (int)(strrchr(path, '.') - path), path);
    if (access(prj, F_OK) == 0)
        return prj;
    free(prj);
    return NULL;
}

static gs_status open_parser(const gs_feature_file *file, gs_feature_table *table, gs_error *err)
{
    const gs_input_geometry *geometry = gs_input_reader_geometry(table->reader);
    table->parser.geoarrow_type = geometry->encoding;
    table->parser.is_overruled = file->crs;
    if (geometry->is_converted)
        return GS_OK;
    char *prj = table->shape == GS_NO_COLUMN ? NULL : gs_feature_table_prj(file->path);
    const char *own = prj ? prj : geometry->crs;
    gs_status status = gs_crs_open(file->crs ? file->crs : own, &table->parser.crs, err);
    free(prj);
    return status;
}

/* Files' own field ids and promises of no nulls would not hold for what is pushed later. */
static gs_column attribute_like(const gs_column *model, const char *name)
{
    gs_column column =
        gs_column_new(name, model->type.kind == GS_NULL ? gs_type_of(GS_STRING) : model->type);
    column.guessed = model->guessed;
    for (size_t i = 0; i < model->children.count; i++)
        gs_columns_add(&column.children,
                       attribute_like(&model->children.items[i], model->children.items[i].name));
    return column;
}

static gs_schema describe(gs_feature_table *table)
{
    const gs_columns *columns = &table->columns.columns;
    gs_type id = table->id == GS_NO_COLUMN ? gs_type_of(GS_INT64) : columns->items[table->id].type;
    gs_schema schema = gs_features_new(id.kind == GS_NULL ? gs_type_of(GS_STRING) : id);
    table->attributes = gs_alloc(columns->count, sizeof *table->attributes);
    gs_buffer name = {0};
    for (size_t i = 0, count = 0; i < columns->count; i++) {
        if (!is_attribute(table, i))
            continue;
        name.size = 0;
        gs_text_append_printable(&name, gs_bytes_of(columns->items[i].name));
        if (name.size == 0)
            gs_buffer_printf(&name, "field_%zu", i + 1);
        while (gs_batch_find(&schema, gs_buffer_text(&name)))
            gs_buffer_printf(&name, "_input");
        gs_columns_add(&schema.columns, attribute_like(&columns->items[i], name.data));
        table->attributes[count++] = i;
    }
    gs_buffer_free(&name);
    return schema;
}

gs_status gs_feature_table_open(const gs_feature_file *file, gs_feature_table *table,
                                gs_schema *schema, gs_error *err)
{
    *schema = (gs_schema){0};
    *table = (gs_feature_table){
        .options = {
            .file = {.sublayer = file->sublayer, .encoding = file->encoding, .crs = file->crs},
            .reference = {file->name, file->id_field, file->fields, file->field_count, is_header,
                          file},
            .rewinds = true,
        }};
    gs_status status = gs_input_reader_open(file->path, &table->options, &table->reader, err);
    if (status == GS_OK && gs_input_reader_schema(table->reader))
        table->columns = gs_batch_like(gs_input_reader_schema(table->reader));
    else if (status == GS_OK)
        status = survey_columns(table, err);
    if (status == GS_OK)
        status = find_roles(file, table, err);
    if (status == GS_OK)
        status = open_parser(file, table, err);
    if (status == GS_OK)
        *schema = describe(table);
    return status;
}

void gs_feature_table_close(gs_feature_table *table)
{
    gs_shape_parser_close(&table->parser);
    gs_input_reader_close(table->reader);
    gs_batch_free(&table->columns);
    free(table->attributes);
    *table = (gs_feature_table){0};
}
