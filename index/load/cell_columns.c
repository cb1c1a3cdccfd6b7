#include "index/load/cell_columns.h"

#include "core/cast.h"
#include "core/number.h"
#include "core/text.h"
#include "core/value_text.h"
#include "ingest/mapping/degrees.h"

#include <cpl_conv.h>
#include <ctype.h>
#include <math.h>

enum {
    MAX_LONG_DIGITS = 18
};

static bool reads_as(const char *text, const char *word, size_t size)
{
    size_t matched = 0;
    for (; *text && *text != '(' && *text != '['; text++) {
        unsigned char letter = (unsigned char)*text;
        if (isspace(letter) || ispunct(letter))
            continue;
        if (matched == size || tolower(letter) != word[matched])
            return false;
        matched++;
    }
    return matched == size;
}

gs_column *gs_cell_usual_column(const gs_batch *list, const char *names)
{
    for (size_t size; (size = strcspn(names, " ")) > 0; names += size + (names[size] == ' ')) {
        for (size_t i = 0; i < list->columns.count; i++) {
            gs_column *column = &list->columns.items[i];
            bool ours = column->name[0] == '_';
            if (!ours && reads_as(column->name, names, size))
                return column;
        }
    }
    return NULL;
}

static const gs_column *find(const gs_batch *list, const char *chosen, const char *usual)
{
    return chosen ? gs_batch_find(list, chosen) : gs_cell_usual_column(list, usual);
}

gs_cell_columns gs_cell_columns_find(const gs_cell_options *options, const gs_batch *list)
{
    return (gs_cell_columns){
        find(list, options->longitude, "longitude lon lng long sitelongitude sitelon"),
        find(list, options->latitude, "latitude lat sitelatitude sitelat"),
        find(list, options->azimuth,
             "azimuth azimuthdeg azimut azi az bearing azimuthangle azimuthdegrees antennaazimuth "
             "sectorazimuth cellazimuth antennabearing antennadirection"),
        find(list, options->beam_width,
             "beamwidth beamwidthdeg horizontalbeamwidth hbeamwidth hbw"),
    };
}

static bool means_no_value(const char *text)
{
    static const char *const words[] = {"", "na", "nan", "null", "none", "omni"};
    for (size_t i = 0; i < GS_COUNT(words); i++)
        if (reads_as(text, words[i], strlen(words[i])) && !strpbrk(text, "(["))
            return true;
    return false;
}

/* Infinite if the text is no number. */
static double number_in_text(const gs_column *column, size_t row, const char *hemispheres)
{
    gs_buffer buffer = {0};
    gs_value_append_text(&buffer, column, row);
    char *text = gs_buffer_text(&buffer), *end;
    double number = CPLStrtodDelim(text, &end, strchr(text, ',') ? ',' : '.');
    if (end == text || *end)
        number = gs_degrees_parse(gs_bytes_of(text), hemispheres);
    if (isnan(number) && !means_no_value(text))
        number = INFINITY;
    gs_buffer_free(&buffer);
    return number;
}

static char *printable(const gs_column *column, size_t row, gs_buffer *out)
{
    gs_buffer text = {0};
    gs_value_append_text(&text, column, row);
    gs_text_append_printable(out, (gs_bytes){text.data, GS_MIN(text.size, 100)});
    gs_buffer_free(&text);
    return gs_buffer_text(out);
}

double gs_cell_coordinate(const gs_column *column, size_t row, const char *hemispheres)
{
    if (!column || column->type.kind == GS_NULL || gs_column_is_null(column, row))
        return NAN;
    if (column->type.kind == GS_FLOAT64)
        return gs_column_values(column, double)[row];
    if (column->type.kind == GS_INT64)
        return (double)gs_column_values(column, int64_t)[row];
    return number_in_text(column, row, hemispheres);
}

static gs_status read_angle(const gs_column *column, size_t row, const char *hemispheres,
                            double lowest, double highest, double *out, gs_error *err)
{
    *out = gs_cell_coordinate(column, row, hemispheres);
    if (!column || isnan(*out) || (*out >= lowest && *out <= highest))
        return GS_OK;

    gs_buffer text = {0};
    gs_error_set(err, "%s is \"%s\"; it must be degrees from %g to %g, or empty", column->name,
                 printable(column, row, &text), lowest, highest);
    gs_buffer_free(&text);
    return GS_BAD_INPUT;
}

gs_status gs_cell_number(const gs_column *column, size_t row, double lowest, double highest,
                         double *out, gs_error *err)
{
    return read_angle(column, row, "", lowest, highest, out, err);
}

gs_status gs_cell_position(const gs_cell_columns *columns, size_t row, gs_position *out,
                           gs_error *err)
{
    gs_status status =
        read_angle(columns->longitude, row, GS_EAST_WEST, -180, 180, &out->lon_deg, err);
    if (status == GS_OK)
        status = read_angle(columns->latitude, row, GS_NORTH_SOUTH, -90, 90, &out->lat_deg, err);
    if (status != GS_OK || isnan(out->lon_deg) || isnan(out->lat_deg))
        *out = (gs_position){NAN, NAN};
    return status;
}

static bool is_plain_long(gs_bytes text)
{
    gs_number number;
    return gs_number_scan(text, &number) && number.is_integer && !number.is_code_like &&
           text.data[0] != '+' && text.size - (text.data[0] == '-') <= MAX_LONG_DIGITS;
}

void gs_cell_ids_narrow(gs_column *ids)
{
    bool are_longs = ids->null_count < ids->rows;
    for (size_t row = 0; are_longs && row < ids->rows; row++)
        are_longs = gs_column_is_null(ids, row) || is_plain_long(gs_column_bytes(ids, row));
    if (!are_longs)
        return;
    gs_column longs = gs_column_new(ids->name, gs_type_of(GS_INT64));
    gs_cast_append(&longs, ids, NULL);
    gs_column_free(ids);
    *ids = longs;
}

void gs_cell_prefix_error(const gs_column *ids, size_t row, gs_error *err)
{
    gs_buffer text = {0};
    gs_error_prefix(err, "cell %s", printable(ids, row, &text));
    gs_buffer_free(&text);
}

gs_status gs_cell_sector(const gs_cell_options *options, const gs_cell_columns *columns, size_t row,
                         double *azimuth_deg, double *width_deg, gs_error *err)
{
    gs_status status = gs_cell_number(columns->azimuth, row, 0, 360, azimuth_deg, err);
    if (status == GS_OK)
        status = gs_cell_number(columns->beam_width, row, 0, 360, width_deg, err);
    if (status != GS_OK)
        return status;
    if (isnan(*azimuth_deg))
        *width_deg = 360;
    else if (!(*width_deg > 0))
        *width_deg = options->default_beam_width_deg > 0 ? options->default_beam_width_deg
                                                         : GS_CELL_DEFAULT_BEAM_WIDTH_DEG;
    return GS_OK;
}
