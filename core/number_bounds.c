#include "core/number_bounds.h"

#include "core/vectors.h"

#include <endian.h>
#include <math.h>

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "a narrow integer is the start of a wide one");

gs_number_bounds gs_number_bounds_new(void)
{
    gs_int128 most = (gs_int128)(~(gs_uint128)0 >> 1U);
    return (gs_number_bounds){most, -most, INFINITY, -INFINITY, 0};
}

/* The loops are inlined where `width` and `sparse` are constants, which leaves no test per row. */

GS_INLINED void add_integers(gs_number_bounds *bounds, const gs_column *column, size_t first,
                             size_t end, size_t width, bool sparse)
{
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t row = first; row < end; row++) {
        if (sparse && gs_column_is_null(column, row))
            continue;
        int64_t value = width == 8   ? gs_column_values(column, int64_t)[row]
                        : width == 4 ? gs_column_values(column, int32_t)[row]
                                     : gs_column_values(column, uint8_t)[row];
        least = GS_MIN(value, least);
        greatest = GS_MAX(value, greatest);
    }
    bounds->least_integer = GS_MIN(bounds->least_integer, least);
    bounds->greatest_integer = GS_MAX(bounds->greatest_integer, greatest);
}

GS_INLINED void add_reals(gs_number_bounds *bounds, const gs_column *column, size_t first,
                          size_t end, size_t width, bool sparse)
{
    double least = bounds->least_real, greatest = bounds->greatest_real;
    for (size_t row = first; row < end; row++) {
        if (sparse && gs_column_is_null(column, row))
            continue;
        double value = width == 8 ? gs_column_values(column, double)[row]
                                  : gs_column_values(column, float)[row];
        /* Nearly every value lies within the bounds so far. NaN does not, and moves neither. */
        if (__builtin_expect(value >= least && value <= greatest, true))
            continue;
        bounds->nans += isnan(value) != 0;
        least = GS_MIN(value, least);
        greatest = GS_MAX(value, greatest);
    }
    bounds->least_real = least;
    bounds->greatest_real = greatest;
}

static void add_decimals(gs_number_bounds *bounds, const gs_column *column, size_t first,
                         size_t end)
{
    for (size_t row = first; row < end; row++) {
        if (gs_column_is_null(column, row))
            continue;
        gs_int128 value;
        memcpy(&value, column->values.data + row * sizeof value, sizeof value);
        bounds->least_integer = GS_MIN(bounds->least_integer, value);
        bounds->greatest_integer = GS_MAX(bounds->greatest_integer, value);
    }
}

GS_INLINED void add_values(gs_number_bounds *bounds, const gs_column *column, size_t first,
                           size_t end, bool sparse)
{
    switch (column->type.kind) {
    case GS_BOOL:
        add_integers(bounds, column, first, end, 1, sparse);
        break;
    case GS_INT32:
    case GS_DATE:
        add_integers(bounds, column, first, end, 4, sparse);
        break;
    case GS_INT64:
    case GS_TIME:
    case GS_TIMESTAMP:
    case GS_TIMESTAMP_UTC:
        add_integers(bounds, column, first, end, 8, sparse);
        break;
    case GS_FLOAT32:
        add_reals(bounds, column, first, end, 4, sparse);
        break;
    case GS_FLOAT64:
        add_reals(bounds, column, first, end, 8, sparse);
        break;
    case GS_DECIMAL:
        add_decimals(bounds, column, first, end);
        break;
    default:
        break;
    }
}

GS_VECTORISED void gs_number_bounds_add(gs_number_bounds *bounds, const gs_column *column,
                                        size_t first, size_t end)
{
    if (column->null_count == 0)
        add_values(bounds, column, first, end, false);
    else if (column->null_count < column->rows)
        add_values(bounds, column, first, end, true);
}

void gs_number_bounds_merge(gs_number_bounds *bounds, const gs_number_bounds *more)
{
    bounds->least_integer = GS_MIN(bounds->least_integer, more->least_integer);
    bounds->greatest_integer = GS_MAX(bounds->greatest_integer, more->greatest_integer);
    bounds->least_real = GS_MIN(bounds->least_real, more->least_real);
    bounds->greatest_real = GS_MAX(bounds->greatest_real, more->greatest_real);
    bounds->nans += more->nans;
}

bool gs_number_bounds_get(const gs_number_bounds *bounds, gs_type type, bool upper, void *out)
{
    if (bounds->least_integer <= bounds->greatest_integer) {
        memcpy(out, upper ? &bounds->greatest_integer : &bounds->least_integer, sizeof(gs_int128));
        return true;
    }
    double value = upper ? bounds->greatest_real : bounds->least_real;
    /* Both formats put -0 before 0, which C's comparisons did not tell apart. */
    if (value == 0)
        value = upper ? 0.0 : -0.0;
    if (type.kind == GS_FLOAT32)
        memcpy(out, &(float){(float)value}, sizeof(float));
    else
        memcpy(out, &value, sizeof value);
    return bounds->least_real <= bounds->greatest_real;
}
