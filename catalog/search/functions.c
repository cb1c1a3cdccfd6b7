#include "catalog/search/functions.h"

#include "catalog/search/words.h"
#include "core/timestamp.h"

static const char shapes_type[] = "gs_shapes";

size_t gs_shapes_add(gs_shapes *shapes, gs_search_shape shape)
{
    shape.prepared = GEOSPrepare_r(gs_geos(), shape.geometry);
    *gs_list_add(shapes) = shape;
    return shapes->count - 1;
}

void gs_shapes_free(gs_shapes *shapes)
{
    for (size_t i = 0; i < shapes->count; i++) {
        GEOSPreparedGeom_destroy_r(gs_geos(), shapes->items[i].prepared);
        gs_geos_free(shapes->items[i].geometry);
    }
    free(shapes->items);
    *shapes = (gs_shapes){0};
}

void gs_shapes_bind(const gs_shapes *shapes, sqlite3_stmt *statement)
{
    int at = sqlite3_bind_parameter_index(statement, ":shapes");
    if (at > 0)
        sqlite3_bind_pointer(statement, at, (void *)shapes, shapes_type, NULL);
}

static gs_bytes bytes_of(sqlite3_value *value)
{
    const char *data = sqlite3_value_blob(value);
    return (gs_bytes){data, (size_t)sqlite3_value_bytes(value)};
}

/* A function that sets no result gives null. */

static void touches(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const gs_shapes *shapes = sqlite3_value_pointer(arguments[0], shapes_type);
    gs_bytes wkb = bytes_of(arguments[2]);
    GEOSGeometry *footprint = wkb.size > 0 ? gs_geos_read(wkb) : NULL;
    if (!footprint)
        return;
    char answer = GEOSPreparedIntersects_r(
        gs_geos(), shapes->items[sqlite3_value_int(arguments[1])].prepared, footprint);
    if (answer > 1)
        sqlite3_result_error(call, gs_geos_error(), -1);
    else
        sqlite3_result_int(call, answer);
    gs_geos_free(footprint);
}

static void as_number(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    if (sqlite3_value_type(*arguments) != SQLITE_TEXT)
        sqlite3_result_value(call, *arguments);
}

static void as_text(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    if (sqlite3_value_type(*arguments) == SQLITE_TEXT)
        sqlite3_result_value(call, *arguments);
}

static void as_time(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    int64_t time_us;
    if (sqlite3_value_type(*arguments) == SQLITE_TEXT &&
        gs_timestamp_parse(bytes_of(*arguments), &time_us))
        sqlite3_result_int64(call, time_us);
}

static void casei(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    if (sqlite3_value_type(*arguments) != SQLITE_TEXT)
        return;
    gs_buffer folded = {0};
    gs_words_fold(bytes_of(*arguments), &folded);
    sqlite3_result_text(call, gs_buffer_text(&folded), -1, free);
}

static void sort_key(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    int type = sqlite3_value_type(*arguments);
    if (type == SQLITE_TEXT) {
        gs_bytes start = gs_utf8_start(bytes_of(*arguments), GS_SORTED_BYTES);
        sqlite3_result_text(call, start.data ? start.data : "", (int)start.size, SQLITE_TRANSIENT);
    } else if (type != SQLITE_NULL) {
        sqlite3_result_double(call, sqlite3_value_double(*arguments));
    }
}

void gs_search_functions_register(sqlite3 *sqlite)
{
    static const struct {
        const char *name;
        int arguments;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {{"touches", 3, touches}, {"as_number", 1, as_number},
                     {"as_text", 1, as_text}, {"as_time", 1, as_time},
                     {"casei", 1, casei},     {"sort_key", 1, sort_key}};
    for (size_t i = 0; i < GS_COUNT(functions); i++)
        sqlite3_create_function(sqlite, functions[i].name, functions[i].arguments,
                                SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, functions[i].call, NULL,
                                NULL);
}
