#include "ingest/mapping/values.h"

#include "core/cast.h"
#include "core/column_number.h"
#include "core/number.h"
#include "core/text.h"
#include "core/type_inference.h"
#include "core/value_text.h"
#include "ingest/mapping/degrees.h"
#include "ingest/mapping/numerals.h"

#include <math.h>

static double number_in(gs_bytes text)
{
    gs_number number;
    double infinity;
    if (gs_number_scan(text, &number))
        return gs_number_nearest(&number);
    return gs_text_to_infinity(text, &infinity) ? infinity : NAN;
}

static double decimal_at(const gs_column *column, size_t row)
{
    gs_buffer text = {0};
    double value = number_in(gs_value_text(column, row, &text));
    gs_buffer_free(&text);
    return value;
}

/* NaN if the value is not a number. */
static inline double number_at(const gs_column *column, size_t row)
{
    switch (column->type.kind) {
    case GS_BOOL:
        return NAN;
    case GS_DECIMAL:
        return decimal_at(column, row);
    case GS_STRING:
        return number_in(gs_column_bytes(column, row));
    default:
        return gs_column_number(column, row);
    }
}

gs_missing_markers gs_missing_markers_of(const gs_strings *texts)
{
    gs_missing_markers markers = {.texts = texts};
    for (size_t i = 0; i < texts->count; i++) {
        double number = number_in(gs_bytes_of(texts->items[i]));
        if (!isnan(number))
            *gs_list_add(&markers.numbers) = number;
    }
    return markers;
}

static bool is_marker(const gs_missing_markers *markers, const gs_column *column, size_t row)
{
    gs_kind kind = column->type.kind;
    for (size_t i = 0; kind == GS_STRING && i < markers->texts->count; i++)
        if (gs_bytes_equal(gs_column_bytes(column, row), gs_bytes_of(markers->texts->items[i])))
            return true;
    if (markers->numbers.count == 0 || (kind == GS_STRING && !column->guessed))
        return false;
    double value = number_at(column, row);
    for (size_t i = 0; i < markers->numbers.count; i++) {
        double marker = markers->numbers.items[i];
        if (value == (kind == GS_FLOAT32 ? (float)marker : marker))
            return true;
    }
    return false;
}

void gs_values_clear_missing(gs_column *column, const gs_missing_markers *markers)
{
    /* A map's keys stay: they cannot be null. */
    for (size_t i = column->type.kind == GS_MAP; i < column->children.count; i++)
        gs_values_clear_missing(&column->children.items[i], markers);
    if (column->guessed && column->type.kind == GS_STRING)
        gs_column_clear_null_texts(column);
    if (markers->texts->count == 0)
        return;
    column->required = false;
    for (size_t row = 0; row < column->rows; row++)
        if (!gs_column_is_null(column, row) && is_marker(markers, column, row))
            gs_column_set_null(column, row);
}

size_t gs_values_clear_outside(gs_column *column, double lowest, double highest,
                               const gs_missing_markers *markers)
{
    if (column->type.kind == GS_ARRAY || column->type.kind == GS_MAP)
        return gs_values_clear_outside(&column->children.items[column->children.count - 1], lowest,
                                       highest, markers);
    if (column->type.kind == GS_FLOAT32) {
        lowest = (float)lowest;
        highest = (float)highest;
    }
    size_t nulls_before = column->null_count;
    column->required = false;
    for (size_t row = 0; row < column->rows; row++) {
        double value = number_at(column, row);
        if ((value < lowest || value > highest) && !is_marker(markers, column, row))
            gs_column_set_null(column, row);
    }
    return column->null_count - nulls_before;
}

void gs_values_declare(gs_column *column, gs_type type, gs_columns *siblings)
{
    if (gs_type_equal(column->type, type)) {
        column->guessed = column->is_json_key = false;
        return;
    }
    char *name = gs_format("%s_text", column->name);
    gs_column typed = gs_column_new(column->name, type);
    gs_column misfits = gs_column_new(name, gs_type_of(GS_STRING));
    free(name);
    typed.is_numbered = misfits.is_numbered =
        column->is_numbered || gs_type_is_nested(column->type);
    size_t misfit_count = gs_cast_append_declared(&typed, column, &misfits);
    gs_column_free(column);
    *column = typed;
    if (misfit_count > 0)
        gs_columns_add(siblings, misfits);
    else
        gs_column_free(&misfits);
}

/* ---- Positions ---- */

typedef struct {
    double factor, divisor;
} scaling;

/* A millionth is not a double, but a million is: dividing gives the number that was meant. */
static scaling scaling_of(double scale)
{
    if (scale == 0)
        return (scaling){1, 1};
    /* No unit is larger than the globe, so this is a count of units to the degree. */
    if (scale > 360)
        return (scaling){1, scale};
    double divisor = round(1 / scale);
    return fabs(divisor * scale - 1) < 1e-14 ? (scaling){1, divisor} : (scaling){scale, 1};
}

/* No coordinate in degrees has thousands, so a comma in one is its decimal mark. */
static double localised_number(gs_bytes text, bool in_degrees, const char *hemispheres)
{
    char copy[64];
    text = gs_text_trim(text);
    if (text.size > sizeof copy || (!in_degrees && gs_numeral_is_ambiguous(text)))
        return NAN;
    size_t size = gs_numerals_to_ascii(text, copy);
    char *comma = memchr(copy, ',', size);
    if (comma)
        *comma = '.';
    double number = number_in((gs_bytes){copy, size});
    return isnan(number) && hemispheres ? gs_degrees_parse(text, hemispheres) : number;
}

/* Values that are null or no number become NaN. */
static gs_column as_numbers(const gs_column *column, scaling scale, gs_crs crs,
                            const char *hemispheres)
{
    bool unscaled = scale.factor == 1 && scale.divisor == 1;
    gs_column degrees = gs_column_new(column->name, gs_type_of(GS_FLOAT64));
    size_t read = unscaled ? gs_cast_append_short_numbers(&degrees, column, 0) : 0;
    gs_column_extend(&degrees, column->rows - read);
    double *out = gs_column_values(&degrees, double);
    for (size_t row = read; row < column->rows; row++) {
        double value = NAN;
        if (!gs_column_is_null(column, row)) {
            value = number_at(column, row);
            if (isnan(value) && column->type.kind == GS_STRING)
                value = localised_number(gs_column_bytes(column, row), unscaled && !crs,
                                         unscaled ? hemispheres : NULL);
        }
        out[row] = unscaled ? value : value * scale.factor / scale.divisor;
    }
    return degrees;
}

/* Where a number cannot be null, NaN is the usual way to say that there is none. */
static bool is_missing(const gs_column *column, size_t row, const gs_missing_markers *markers)
{
    gs_kind kind = column->type.kind;
    if (kind == GS_NULL || gs_column_is_null(column, row) || is_marker(markers, column, row))
        return true;
    if (kind == GS_STRING)
        return gs_text_means_no_number(gs_text_trim(gs_column_bytes(column, row)));
    return (kind == GS_FLOAT32 || kind == GS_FLOAT64) && isnan(number_at(column, row));
}

static void blame(const gs_column *column, const gs_column *other, size_t row, double degrees,
                  int limit, const gs_missing_markers *markers, gs_faults *faults)
{
    if (is_missing(column, row, markers))
        gs_faults_add(faults, row, "%s: no value, though %s is %s", column->name, other->name,
                      gs_value_excerpt(other, row).text);
    else if (isnan(degrees))
        gs_faults_add(faults, row, "%s: %s is not a number of degrees", column->name,
                      gs_value_excerpt(column, row).text);
    else
        gs_faults_add(faults, row, "%s: %s is not between -%d and %d degrees%s", column->name,
                      gs_value_excerpt(column, row).text, limit, limit,
                      isfinite(degrees) && fabs(degrees) > 1000
                          ? "; if the unit is a fraction of a degree, set scale, and if it is "
                            "metres, the source's crs"
                          : "");
}

static void replace_by_degrees(gs_column *column, gs_column *degrees)
{
    if (degrees->name) {
        gs_column_free(column);
        *column = *degrees;
    }
    column->guessed = column->required = false;
}

void gs_values_read_position(gs_column *longitude, gs_column *latitude, double scale, gs_crs crs,
                             const gs_missing_markers *markers, gs_faults *faults)
{
    gs_column lon_copy = {0}, lat_copy = {0}, *lon = longitude, *lat = latitude;
    if (lon->type.kind != GS_FLOAT64 || lat->type.kind != GS_FLOAT64 ||
        (scale != 0 && scale != 1) || crs) {
        lon_copy = as_numbers(longitude, scaling_of(scale), crs, GS_EAST_WEST);
        lat_copy = as_numbers(latitude, scaling_of(scale), crs, GS_NORTH_SOUTH);
        lon = &lon_copy;
        lat = &lat_copy;
        gs_crs_convert_points(crs, lon->rows, gs_column_values(lon, double),
                              gs_column_values(lat, double));
    }
    const double *lon_deg = gs_column_values(lon, double), *lat_deg = gs_column_values(lat, double);
    bool has_nulls = lon->null_count > 0 || lat->null_count > 0;
    bool has_markers = markers->numbers.count > 0;
    for (size_t row = 0, rows = lon->rows; row < rows; row++) {
        bool lon_ok = fabs(lon_deg[row]) <= 180 && !(has_nulls && gs_column_is_null(lon, row));
        bool lat_ok = fabs(lat_deg[row]) <= 90 && !(has_nulls && gs_column_is_null(lat, row));
        if (lon_ok && lat_ok && !has_markers)
            continue;
        /* A marker such as -1 is also a coordinate, so it counts only if both have one. */
        if (is_missing(longitude, row, markers) && is_missing(latitude, row, markers)) {
            gs_column_set_null(lon, row);
            gs_column_set_null(lat, row);
        } else if (!lon_ok && (lat_ok || !is_missing(longitude, row, markers))) {
            blame(longitude, latitude, row, lon_deg[row], 180, markers, faults);
        } else if (!lat_ok) {
            blame(latitude, longitude, row, lat_deg[row], 90, markers, faults);
        }
    }
    replace_by_degrees(longitude, &lon_copy);
    replace_by_degrees(latitude, &lat_copy);
}
