#include "query/tables/csv.h"

#include "core/cast.h"
#include "core/log.h"
#include "core/number.h"
#include "core/text.h"
#include "core/timestamp.h"
#include "core/type_inference.h"
#include "index/feature_order.h"
#include "index/geometry/geos.h"
#include "index/load/gdal.h"
#include "ingest/source/files/reader.h"

#include <cpl_conv.h>
#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

enum {
    REPAIRS_LOGGED = 3,
    SHOWN_BYTES = 40,
};

static const char *const shape_names[] = {
    "wkt", "geometry", "geom", "the_geom", "wkt_geom", "geometry_wkt", "shape", "polygon", NULL};

typedef struct {
    const char *path;
    gs_batch *features;
    const char *shape_name; /* NULL for a plain table */
    size_t repairs;
} reading;

bool gs_is_csv_name(const char *path)
{
    return strcasestr(basename(path), ".csv") || strcasestr(basename(path), ".tsv");
}

/* ---- Shapes ---- */

/* As PostGIS exports shapes. GDAL's own reader of this is not in its C API. */
static gs_status read_hexadecimal(const char *text, gs_buffer *out, gs_shape_report *report,
                                  gs_error *err)
{
    GEOSGeometry *shape =
        GEOSGeomFromHEX_buf_r(gs_geos(), (const unsigned char *)text, strlen(text));
    if (!shape)
        return gs_fail(err, GS_BAD_INPUT, "it is not well-formed WKB");
    gs_buffer wkb = {0};
    gs_geos_write(shape, &wkb);
    gs_status status = gs_shape_from_wkb(gs_buffer_bytes(&wkb), out, report, err);
    gs_buffer_free(&wkb);
    gs_geos_free(shape);
    return status;
}

static gs_status read_shape(char *text, gs_buffer *out, gs_shape_report *report, gs_error *err)
{
    if (*text == '{')
        return gs_shape_from_geojson(text, out, report, err);
    if (*text == '0')
        return read_hexadecimal(text, out, report, err);
    static const char in_degrees[] = "SRID=4326;";
    if (gs_text_starts_with_any_case(text, in_degrees))
        text += strlen(in_degrees);
    return gs_shape_from_wkt(text, out, report, err);
}

static gs_status add_shape(reading *r, gs_bytes given, int64_t line, gs_error *err)
{
    gs_column *shapes = &r->features->columns.items[GS_SHAPE_COLUMN];
    gs_shape_report report = {.empty = true};
    char *text = gs_strndup(given.data, given.size);
    gs_status status =
        gs_text_means_no_number(given) ? GS_OK : read_shape(text, &shapes->values, &report, err);
    free(text);
    if (status != GS_OK)
        return gs_fail_in(err, status, "line %" PRId64 ": \"%s\"", line, r->shape_name);
    if (report.repair[0] && r->repairs++ < REPAIRS_LOGGED)
        gs_log(GS_LOG_WARNING, "%s: line %" PRId64 ": repaired the shape: %s", r->path, line,
               report.repair);
    if (report.empty)
        gs_column_add_nulls(shapes, 1);
    else
        gs_column_end_row(shapes);
    return GS_OK;
}

/* ---- Rows ---- */

static void add_columns(reading *r, const gs_schema *header)
{
    const gs_column *shapes = NULL;
    for (const char *const *name = shape_names; *name && !shapes; name++)
        shapes = gs_batch_find(header, *name);
    for (size_t i = 0; i < header->columns.count; i++) {
        const gs_column *column = &header->columns.items[i];
        char *name = *column->name ? gs_strdup(column->name) : gs_format("field_%zu", i + 1);
        if (column == shapes)
            r->shape_name = column->name;
        else
            gs_columns_add(&r->features->columns, gs_column_new(name, column->type));
        free(name);
    }
}

static gs_status check_chunk(const gs_file_chunk *chunk, gs_error *err)
{
    if (chunk->rejects.rows > 0) {
        gs_bytes reason = gs_column_bytes(gs_batch_find(&chunk->rejects, "reason"), 0);
        return gs_fail(err, GS_BAD_INPUT, "%.*s", (int)reason.size, reason.data);
    }
    const char *nul =
        chunk->bytes.size > 0 ? memchr(chunk->bytes.data, '\0', chunk->bytes.size) : NULL;
    for (const gs_record_place *place = chunk->places.items; nul; place++)
        if (nul < chunk->bytes.data + place->end)
            return gs_fail(err, GS_BAD_INPUT,
                           "line %" PRId64
                           ": it holds a NUL byte; the file is damaged, or is not UTF-8 text",
                           place->line);
    return GS_OK;
}

static gs_status add_chunk(reading *r, const gs_file_chunk *chunk, gs_error *err)
{
    const gs_batch *rows = &chunk->rows;
    const gs_column *shapes = r->shape_name ? gs_batch_find(rows, r->shape_name) : NULL;
    gs_column *attribute = r->features->columns.items + GS_FIRST_ATTRIBUTE_COLUMN;
    for (size_t i = 0; i < rows->columns.count; i++) {
        const gs_column *column = &rows->columns.items[i];
        if (column == shapes)
            continue;
        attribute->surveyed |= column->surveyed;
        gs_column_append(attribute++, column, 0, rows->rows);
    }
    gs_status status = GS_OK;
    for (size_t row = 0; row < rows->rows && status == GS_OK; row++) {
        gs_column_add_int64(&r->features->columns.items[GS_ID_COLUMN],
                            (int64_t)++r->features->rows);
        gs_column_add_int64(&r->features->columns.items[GS_VALID_FROM_COLUMN], GS_START_OF_TIME);
        status = add_shape(r, shapes ? gs_text_trim(gs_column_bytes(shapes, row)) : gs_bytes_of(""),
                           chunk->places.items[row].line, err);
    }
    if (status == GS_OK && gs_batch_size(r->features) > GS_MAX_LAYER_SHAPE_BYTES)
        status = gs_fail(err, GS_BAD_INPUT, "it holds more than %d MB; split it",
                         GS_MAX_LAYER_SHAPE_BYTES / 1000000);
    return status;
}

static gs_status read_rows(reading *r, gs_input_reader *reader, gs_error *err)
{
    if (!gs_input_reader_schema(reader))
        return gs_fail(err, GS_BAD_INPUT, "it is empty");
    add_columns(r, gs_input_reader_schema(reader));
    gs_file_chunk chunk = {.next.source = r->path};
    gs_status status;
    do {
        status = gs_input_reader_read(reader, &chunk, err);
        if (status == GS_OK)
            status = check_chunk(&chunk, err);
        if (status == GS_OK)
            status = add_chunk(r, &chunk, err);
    } while (status == GS_OK && chunk.records > 0);
    gs_file_chunk_free(&chunk);
    return status;
}

static gs_status read_text(const char *path, gs_batch *features, gs_error *err)
{
    gs_gdal_start();
    *features = gs_features_new(gs_type_of(GS_INT64));
    reading r = {.path = path, .features = features};
    gs_input_reader_options options = {.format = "csv", .header_names = shape_names};
    gs_input_reader *reader = NULL;
    gs_status status = gs_input_reader_open(path, &options, &reader, err);
    if (status == GS_OK)
        status = read_rows(&r, reader, err);
    gs_input_reader_close(reader);
    if (status != GS_OK) {
        gs_batch_free(features);
        return gs_fail_in(err, status, "%s", path);
    }
    if (r.repairs > REPAIRS_LOGGED)
        gs_log(GS_LOG_WARNING, "%s: repaired %zu more shapes", path, r.repairs - REPAIRS_LOGGED);
    return GS_OK;
}

/* ---- Types ---- */

static gs_kind kind_of(const gs_column *text)
{
    unsigned spellings = gs_infer_column_types(text) & ~(unsigned)GS_INFERRED_NO_NUMBER;
    if (spellings == 0 || spellings == GS_INFERRED_BOOL)
        return spellings ? GS_BOOL : GS_STRING;
    return !(spellings & ~(unsigned)(GS_INFERRED_INTEGER | GS_INFERRED_LONG))     ? GS_INT64
           : !(spellings & ~(unsigned)(GS_INFERRED_INTEGER | GS_INFERRED_DOUBLE)) ? GS_FLOAT64
                                                                                  : GS_STRING;
}

/* A code such as 007 is meant as text. Among decimal commas, 1.800 could be anything. */
static void warn_if_mostly_numbers(const char *path, const gs_column *text)
{
    size_t numbers = 0, words = 0;
    gs_bytes first = {0};
    for (size_t row = 0; row < text->rows; row++) {
        gs_bytes value = gs_column_bytes(text, row);
        bool is_doubtful =
            text->surveyed & GS_INFERRED_STRING && memchr(value.data, '.', value.size);
        if (!is_doubtful && gs_number_scan(value, &(gs_number){0}))
            numbers++;
        else if (!gs_text_means_no_number(value) && words++ == 0)
            first = value;
    }
    if (words == 0 || words >= numbers)
        return;
    gs_buffer shown = {0};
    gs_text_append_printable(&shown, (gs_bytes){first.data, GS_MIN(first.size, SHOWN_BYTES)});
    gs_log(GS_LOG_WARNING, "%s: \"%s\" is read as text, since \"%s\" is no plain number", path,
           text->name, gs_buffer_text(&shown));
    gs_buffer_free(&shown);
}

/* Gives a column of text its inferred type, since as text 9 is greater than 10. */
static void give_type(const char *path, gs_column *text)
{
    for (size_t row = 0; row < text->rows; row++)
        if (gs_text_means_null(gs_column_bytes(text, row)))
            gs_column_set_null(text, row);
    text->guessed = true;
    gs_column typed = gs_column_new(text->name, gs_type_of(kind_of(text)));
    if (typed.type.kind == GS_STRING)
        warn_if_mostly_numbers(path, text);
    gs_column misfits = gs_column_like(text);
    gs_cast_append(&typed, text, &misfits);
    gs_column_free(&misfits);
    gs_column_free(text);
    *text = typed;
}

/* Only GDAL opens an archive, or heeds a projection in a file beside this one. */
static bool needs_gdal(const char *path)
{
    return gs_text_ends_in(path, ".zip") || access(CPLResetExtension(path, "prj"), F_OK) == 0;
}

gs_status gs_csv_features_read(const char *path, gs_batch *features, gs_error *err)
{
    gs_status status = needs_gdal(path)
                           ? gs_feature_file_read(&(gs_feature_file){.path = path}, features, err)
                           : read_text(path, features, err);
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < features->columns.count; i++)
        if (features->columns.items[i].type.kind == GS_STRING)
            give_type(path, &features->columns.items[i]);
    return status;
}
