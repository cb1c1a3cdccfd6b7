/* Written by hand, since GEOS and GDAL allocate a geometry for each row. */
#include "ingest/mapping/point_column.h"

#include "core/batch.h"
#include "core/column_number.h"
#include "core/text.h"
#include "core/type_inference.h"
#include "core/value_text.h"
#include "ingest/json/members.h"

#include <ctype.h>
#include <strings.h>

enum {
    WGS84_SRID = 4326,
    MOST_WKB_BYTES = 1 + 4 + 4 + 4 * 8,
    MOST_MEMBERS = 64,
};

typedef struct {
    double x, y; /* NaN in an empty point */
    int64_t srid;
    bool has_more; /* a height, a measure or properties */
} point;

/* The read_ functions return false for anything but a point. */

/* ---- WKB, in its ISO and PostGIS dialects ---- */

static uint64_t take_word(const char **at, size_t size, bool is_little_endian)
{
    uint64_t word = 0;
    memcpy(&word, *at, size);
    *at += size;
    return is_little_endian ? word : __builtin_bswap64(word) >> (64 - 8 * size);
}

static bool read_wkb(gs_bytes wkb, point *out)
{
    if (wkb.size < 21 || (uint8_t)wkb.data[0] > 1)
        return false;
    bool is_little_endian = wkb.data[0];
    const char *at = wkb.data + 1;
    uint64_t type = take_word(&at, 4, is_little_endian), iso_type = type & 0x1FFFFFFFU;
    size_t has_srid = type >> 29U & 1U,
           extras = (type >> 31U) + (type >> 30U & 1U) + (iso_type + 1000) / 2000;
    if (iso_type % 1000 != 1 || extras > 2 || wkb.size != 21 + 4 * has_srid + 8 * extras)
        return false;
    out->srid = has_srid ? (int64_t)take_word(&at, 4, is_little_endian) : 0;
    uint64_t x = take_word(&at, 8, is_little_endian), y = take_word(&at, 8, is_little_endian);
    memcpy(&out->x, &x, sizeof x);
    memcpy(&out->y, &y, sizeof y);
    out->has_more = extras > 0;
    return true;
}

static unsigned nibble_of(char digit)
{
    return (unsigned)(gs_is_digit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
}

static bool read_hexadecimal_wkb(gs_bytes text, point *out)
{
    char wkb[MOST_WKB_BYTES];
    if (text.size % 2 != 0 || text.size > 2 * sizeof wkb)
        return false;
    for (size_t i = 0; i < text.size; i += 2) {
        if (!isxdigit((uint8_t)text.data[i]) || !isxdigit((uint8_t)text.data[i + 1]))
            return false;
        wkb[i / 2] = (char)(nibble_of(text.data[i]) << 4U | nibble_of(text.data[i + 1]));
    }
    return read_wkb((gs_bytes){wkb, text.size / 2}, out);
}

/* ---- WKT, and JSON's arrays ---- */

static size_t size_of_space(gs_bytes text, size_t at)
{
    if (at < text.size && isspace((uint8_t)text.data[at]))
        return 1;
    return at + 1 < text.size && memcmp(text.data + at, "\u00a0", 2) == 0 ? 2 : 0;
}

static void advance(gs_bytes *text, size_t size)
{
    for (size_t space; (space = size_of_space(*text, size)) > 0;)
        size += space;
    *text = (gs_bytes){text->data + size, text->size - size};
}

/* The take_ functions also step past the spaces that follow. */
static bool take_token(gs_bytes *text, const char *token)
{
    size_t size = strlen(token);
    if (text->size < size || strncasecmp(text->data, token, size) != 0)
        return false;
    advance(text, size);
    return true;
}

static bool is_in_number(char letter)
{
    return gs_is_digit(letter) || letter == '.' || letter == '-' || letter == '+' ||
           letter == 'e' || letter == 'E';
}

static bool take_number(gs_bytes *text, double *out)
{
    size_t size = 0;
    while (size < text->size && is_in_number(text->data[size]))
        size++;
    gs_number number;
    if (!gs_number_scan((gs_bytes){text->data, size}, &number))
        return false;
    *out = gs_number_nearest(&number);
    advance(text, size);
    return !isnan(*out);
}

/* Two to four numbers, and then `closer`, which ends the text. */
static bool read_numbers(gs_bytes text, const char *separator, const char *closer, point *out)
{
    if (!take_number(&text, &out->x) || !take_token(&text, separator) ||
        !take_number(&text, &out->y))
        return false;
    double extra;
    for (int count = 2; !take_token(&text, closer); count++) {
        if (count == 4 || !take_token(&text, separator) || !take_number(&text, &extra))
            return false;
        out->has_more = true;
    }
    return text.size == 0;
}

static bool read_wkt(gs_bytes text, point *out)
{
    double srid = 0;
    if (take_token(&text, "SRID=") &&
        !(take_number(&text, &srid) && fabs(srid) <= INT32_MAX && take_token(&text, ";")))
        return false;
    out->srid = (int64_t)srid;
    if (!take_token(&text, "POINT"))
        return false;
    take_token(&text, "Z");
    take_token(&text, "M");
    if (take_token(&text, "("))
        return read_numbers(text, "", ")", out);
    return take_token(&text, "EMPTY") && text.size == 0;
}

static bool read_json_array(gs_bytes text, point *out)
{
    if (!take_token(&text, "["))
        return false;
    return take_token(&text, "]") ? text.size == 0 : read_numbers(text, ",", "]", out);
}

/* ---- JSON's objects: a GeoJSON Point or Feature, or x and y ---- */

static gs_bytes member_text(const gs_json_member *members, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (gs_text_is_word((gs_bytes){members[i].key, members[i].key_size}, key))
            return (gs_bytes){members[i].text, members[i].text_size};
    return gs_bytes_of("");
}

static bool read_json_object(gs_json_parser *parser, gs_bytes text, point *out)
{
    const gs_json_member *members;
    size_t count;
    gs_error unused;
    if (gs_json_parse_members(parser, text.data, text.size, &members, &count, &unused) != GS_OK)
        return false;
    gs_bytes type = member_text(members, count, "type");
    if (gs_text_is_word(type, "Point"))
        return read_json_array(member_text(members, count, "coordinates"), out);
    if (gs_text_is_word(type, "Feature")) {
        gs_bytes geometry = member_text(members, count, "geometry");
        out->has_more = true;
        /* A string's text may lie in the parser, which is about to be used again. */
        bool is_object = geometry.data > text.data && geometry.data < text.data + text.size;
        return gs_text_is_word(geometry, "null") ||
               (is_object && read_json_object(parser, geometry, out));
    }
    gs_bytes x = member_text(members, count, "x"), y = member_text(members, count, "y");
    out->has_more = count > 2;
    return take_number(&x, &out->x) && take_number(&y, &out->y) && x.size + y.size == 0;
}

static bool read_text(gs_json_parser *parser, gs_bytes text, point *out)
{
    advance(&text, 0);
    if (gs_text_means_no_number(text))
        return true;
    switch (text.data[0]) {
    case '{':
        return read_json_object(parser, text, out);
    case '[':
        return read_json_array(text, out);
    case '0':
        return read_hexadecimal_wkb(gs_text_trim(text), out);
    default:
        return take_token(&text, "\\x") ? read_hexadecimal_wkb(text, out) : read_wkt(text, out);
    }
}

/* ---- Columns ---- */

typedef struct {
    gs_json_parser *parser;
    const gs_column *x, *y;  /* a struct's members, if it has both */
    const gs_column *values; /* otherwise the column, or the member that holds its point */
    bool has_more;
} point_reader;

static point_reader reader_of(const gs_column *points)
{
    point_reader reader = {.values = points};
    const gs_columns *members = &points->children;
    if (points->type.kind != GS_STRUCT)
        return reader;
    const gs_column *x = gs_columns_find(members, "x"), *y = gs_columns_find(members, "y"),
                    *coordinates = gs_columns_find(members, "coordinates"),
                    *wkb = gs_columns_find(members, "wkb");
    if (x && y && gs_type_is_number(x->type) && gs_type_is_number(y->type))
        return (point_reader){.x = x, .y = y, .has_more = members->count > 2};
    if (coordinates || wkb)
        return (point_reader){.values = coordinates ? coordinates : wkb,
                              .has_more = members->count > 2};
    return reader;
}

static bool read_list(const gs_column *lists, size_t row, point *out)
{
    const gs_column *numbers = &lists->children.items[0];
    size_t first = (size_t)gs_column_offsets(lists)[row],
           count = (size_t)gs_column_offsets(lists)[row + 1] - first;
    if (!gs_type_is_number(numbers->type) || count == 1 || count > 4)
        return false;
    if (count > 0)
        *out = (point){gs_column_number(numbers, first), gs_column_number(numbers, first + 1),
                       .has_more = count > 2};
    return true;
}

static bool read_point(const point_reader *reader, size_t row, point *out)
{
    if (reader->x) {
        *out = (point){gs_column_number(reader->x, row), .y = gs_column_number(reader->y, row)};
        return true;
    }
    if (gs_column_is_null(reader->values, row))
        return true;
    switch (reader->values->type.kind) {
    case GS_BINARY:
        return read_wkb(gs_column_bytes(reader->values, row), out);
    case GS_STRING:
        return read_text(reader->parser, gs_column_bytes(reader->values, row), out);
    case GS_ARRAY:
        return read_list(reader->values, row, out);
    default:
        return reader->values->type.kind == GS_NULL;
    }
}

static point take_point(const point_reader *reader, gs_column *points, size_t row, bool has_crs,
                        gs_faults *faults)
{
    point none = {NAN, .y = NAN}, found = none;
    if (!read_point(reader, row, &found)) {
        gs_faults_add(faults, row, "%s: %s is not a point in WKB, WKT, GeoJSON or GeoArrow",
                      points->name, gs_value_excerpt(points, row).text);
        return none;
    }
    if (!has_crs && found.srid != 0 && found.srid != WGS84_SRID) {
        gs_faults_add(faults, row, "%s: the point's SRID is %lld, and that of WGS 84 is %d",
                      points->name, (long long)found.srid, WGS84_SRID);
        return none;
    }
    if (!found.has_more && !reader->has_more)
        gs_column_set_null(points, row);
    return found;
}

gs_coordinates gs_point_column_split(gs_column *points, const gs_column *taken, bool has_crs,
                                     gs_faults *faults)
{
    gs_coordinates out = {gs_column_new(points->name, gs_type_of(GS_FLOAT64)),
                          gs_column_new(points->name, gs_type_of(GS_FLOAT64))};
    double *x = gs_column_extend(&out.x, points->rows), *y = gs_column_extend(&out.y, points->rows);
    point_reader reader = reader_of(points);
    reader.parser = gs_json_parser_new(MOST_MEMBERS, GS_MAX_NESTING);
    points->required = false;
    for (size_t row = 0; row < points->rows; row++) {
        point found = {NAN, .y = NAN};
        if (!gs_column_is_null(points, row) && !(taken && !gs_column_is_null(taken, row)))
            found = take_point(&reader, points, row, has_crs, faults);
        x[row] = found.x;
        y[row] = found.y;
        if (isnan(found.x) && isnan(found.y)) {
            gs_column_set_null(&out.x, row);
            gs_column_set_null(&out.y, row);
        }
    }
    gs_json_parser_free(reader.parser);
    return out;
}
