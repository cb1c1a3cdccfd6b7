#include "index/load/shape_column.h"

#include "core/column_number.h"
#include "core/text.h"
#include "core/type_inference.h"
#include "io/gdal/dataset.h"

#include <cpl_string.h>
#include <endian.h>
#include <stdio.h>

enum {
    EWKB_HAS_SRID = 0x20000000,
    WKB_HEADER_BYTES = 5,
    WGS84_SRID = 4326,
};

gs_column *gs_usual_shape_column(const gs_batch *table)
{
    static const char *const names[] = {"wkt",       "geometry",     "geom",         "the_geom",
                                        "wkt_geom",  "geometry_wkt", "wkb_geometry", "st_astext",
                                        "st_asewkt", "st_asgeojson", "shape",        "polygon"};
    for (size_t i = 0; i < GS_COUNT(names); i++) {
        gs_column *column = gs_batch_find(table, names[i]);
        if (column && gs_type_is_bytes(column->type))
            return column;
    }
    return NULL;
}

static uint32_t read_word(const char *at, bool is_little_endian)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return is_little_endian ? le32toh(word) : be32toh(word);
}

/* GDAL knows PostGIS's flags for Z and M, but not the SRID, which is therefore cut out. */
static OGRGeometryH parse_wkb(gs_bytes wkb, gs_buffer *scratch, long *srid)
{
    size_t srid_end = WKB_HEADER_BYTES + sizeof(uint32_t);
    if (wkb.size >= srid_end && read_word(wkb.data + 1, wkb.data[0]) & EWKB_HAS_SRID) {
        *srid = read_word(wkb.data + WKB_HEADER_BYTES, wkb.data[0]);
        scratch->size = 0;
        gs_buffer_append(scratch, wkb.data, WKB_HEADER_BYTES);
        gs_buffer_append(scratch, wkb.data + srid_end, wkb.size - srid_end);
        scratch->data[wkb.data[0] ? WKB_HEADER_BYTES - 1 : 1] ^= EWKB_HAS_SRID >> 24;
        wkb = gs_buffer_bytes(scratch);
    }
    OGRGeometryH geometry = NULL;
    OGR_G_CreateFromWkbEx(wkb.data, NULL, &geometry, wkb.size);
    return geometry;
}

static OGRGeometryH parse_hexadecimal(const char *text, gs_buffer *scratch, long *srid)
{
    if (text[strspn(text, "0123456789abcdefABCDEF")])
        return NULL;
    int size;
    GByte *wkb = CPLHexToBinary(text, &size);
    OGRGeometryH geometry = parse_wkb((gs_bytes){(const char *)wkb, (size_t)size}, scratch, srid);
    CPLFree(wkb);
    return geometry;
}

static OGRGeometryH parse_wkt(char *text, long *srid)
{
    if (gs_text_starts_with_any_case(text, "SRID=")) {
        *srid = strtol(text + strlen("SRID="), &text, 10);
        text += *text == ';';
    }
    OGRGeometryH geometry = NULL;
    OGR_G_CreateFromWkt(&text, NULL, &geometry);
    return geometry;
}

/* GDAL leaves out a part that it cannot parse, with no more than a complaint. */
static OGRGeometryH parse_geojson(const char *text)
{
    OGRGeometryH geometry = OGR_G_CreateGeometryFromJson(text);
    if (CPLGetLastErrorType() == CE_None)
        return geometry;
    OGR_G_DestroyGeometry(geometry);
    return NULL;
}

static gs_status parse_text(gs_bytes value, gs_buffer *scratch, OGRGeometryH *out, long *srid,
                            gs_error *err)
{
    if (gs_text_means_no_number(value))
        return GS_OK;
    char *text = gs_strndup(value.data, value.size);
    const char *digits = text + (gs_text_starts_with(text, "\\x") ? 2 : 0);
    const char *form = *text == '{' ? "GeoJSON" : *digits == '0' ? "WKB" : "WKT";
    *out = *text == '{'     ? parse_geojson(text)
           : *digits == '0' ? parse_hexadecimal(digits, scratch, srid)
                            : parse_wkt(text, srid);
    free(text);
    return *out ? GS_OK : gs_fail(err, GS_BAD_INPUT, "it is not well-formed %s", form);
}

/* GeoArrow nests lists as WKB nests counts. `type` is wkbUnknown for a ring or a vertex, which have
 * no header. False if the nesting is not that of the type. */
static bool append_geoarrow(gs_buffer *wkb, const gs_column *column, size_t row, uint32_t type)
{
    if (type != wkbUnknown) {
        gs_buffer_append(wkb, &(char){wkbNDR}, 1);
        gs_buffer_append(wkb, &type, sizeof type);
    }
    if (column->type.kind == GS_STRUCT && column->children.count >= 2) {
        double xy[] = {gs_column_number(&column->children.items[0], row),
                       gs_column_number(&column->children.items[1], row)};
        gs_buffer_append(wkb, xy, sizeof xy);
        return true;
    }
    if (column->type.kind != GS_ARRAY)
        return false;
    const int32_t *offsets = gs_column_offsets(column) + row;
    gs_buffer_append(wkb, &(int32_t){offsets[1] - offsets[0]}, sizeof(int32_t));
    uint32_t part = type >= wkbMultiPoint ? type - (wkbMultiPoint - wkbPoint) : wkbUnknown;
    bool is_sound = true;
    for (int32_t item = offsets[0]; is_sound && item < offsets[1]; item++)
        is_sound = append_geoarrow(wkb, column->children.items, (size_t)item, part);
    return is_sound;
}

static OGRGeometryH parse_geoarrow(gs_shape_parser *parser, const gs_column *shapes, size_t row)
{
    /* In the order of WKB's numbers. */
    static const char *const types[] = {"point",      "linestring",      "polygon",
                                        "multipoint", "multilinestring", "multipolygon"};
    const char *name = parser->geoarrow_type ? parser->geoarrow_type : "";
    size_t index = gs_text_index(name, types, GS_COUNT(types));
    gs_buffer *wkb = &parser->scratch;
    OGRGeometryH geometry = NULL;
    wkb->size = 0;
    if (index < GS_COUNT(types) && append_geoarrow(wkb, shapes, row, (uint32_t)index + wkbPoint))
        OGR_G_CreateFromWkbEx(wkb->data, NULL, &geometry, wkb->size);
    return geometry;
}

static gs_status convert(gs_shape_parser *parser, OGRGeometryH geometry, long srid, gs_error *err)
{
    if (srid == 0 || parser->is_overruled)
        return gs_crs_convert_geometry(parser->crs, geometry, err);
    if (srid != parser->srid) {
        char code[32];
        snprintf(code, sizeof code, "EPSG:%ld", srid);
        gs_crs_close(parser->srid_crs);
        parser->srid = srid;
        gs_status status = gs_crs_open(srid == WGS84_SRID ? NULL : code, &parser->srid_crs, err);
        if (status != GS_OK)
            return status;
    }
    return gs_crs_convert_geometry(parser->srid_crs, geometry, err);
}

gs_status gs_shape_parse(gs_shape_parser *parser, const gs_column *shapes, size_t row,
                         OGRGeometryH *out, gs_error *err)
{
    *out = NULL;
    gs_kind kind = shapes->type.kind;
    if (kind == GS_NULL || gs_column_is_null(shapes, row))
        return GS_OK;
    gs_gdal_start();
    long srid = 0;
    gs_status status = GS_OK;
    if (kind == GS_STRING) {
        status = parse_text(gs_text_trim(gs_column_bytes(shapes, row)), &parser->scratch, out,
                            &srid, err);
    } else {
        *out = kind == GS_BINARY ? parse_wkb(gs_column_bytes(shapes, row), &parser->scratch, &srid)
                                 : parse_geoarrow(parser, shapes, row);
        if (!*out)
            status = gs_fail(err, GS_BAD_INPUT, "it is not well-formed %s",
                             kind == GS_BINARY ? "WKB" : "GeoArrow");
    }
    return status == GS_OK ? convert(parser, *out, srid, err) : status;
}

void gs_shape_parser_close(gs_shape_parser *parser)
{
    gs_crs_close(parser->crs);
    gs_crs_close(parser->srid_crs);
    gs_buffer_free(&parser->scratch);
    *parser = (gs_shape_parser){0};
}
