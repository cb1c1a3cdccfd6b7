#include "io/gdal/fields.h"

#include "core/text.h"
#include "core/timestamp.h"

#include <math.h>

static gs_kind kind_of_value(OGRFieldDefnH field)
{
    switch (OGR_Fld_GetType(field)) {
    case OFTInteger:
    case OFTIntegerList:
        return OGR_Fld_GetSubType(field) == OFSTBoolean ? GS_BOOL : GS_INT32;
    case OFTInteger64:
    case OFTInteger64List:
        return GS_INT64;
    case OFTReal:
    case OFTRealList:
        return OGR_Fld_GetSubType(field) == OFSTFloat32 ? GS_FLOAT32 : GS_FLOAT64;
    case OFTDate:
        return GS_DATE;
    case OFTTime:
        return GS_TIME;
    case OFTDateTime:
        return OGR_Fld_GetTZFlag(field) > OGR_TZFLAG_LOCALTIME ? GS_TIMESTAMP_UTC : GS_TIMESTAMP;
    case OFTBinary:
        return GS_BINARY;
    default:
        return GS_STRING;
    }
}

gs_column gs_field_column(const char *name, OGRFieldDefnH field)
{
    OGRFieldType type = OGR_Fld_GetType(field);
    gs_type value_type = gs_type_of(kind_of_value(field));
    if (type != OFTIntegerList && type != OFTInteger64List && type != OFTRealList &&
        type != OFTStringList)
        return gs_column_new(name, value_type);
    gs_column list = gs_column_new(name, gs_type_of(GS_ARRAY));
    gs_columns_add(&list.children, gs_column_new("element", value_type));
    return list;
}

static void add_integer(gs_column *column, int64_t value)
{
    if (column->type.kind == GS_BOOL)
        gs_column_add_value(column, &(uint8_t){value != 0}, 1);
    else if (gs_type_width(column->type) == sizeof(int32_t))
        gs_column_add_int32(column, (int32_t)value);
    else
        gs_column_add_int64(column, value);
}

static void add_real(gs_column *column, double value)
{
    if (column->type.kind == GS_FLOAT32)
        gs_column_add_value(column, &(float){(float)value}, sizeof(float));
    else
        gs_column_add_double(column, value);
}

static bool add_text(gs_column *column, const char *value)
{
    gs_bytes text = gs_bytes_of(value);
    bool is_utf8 = gs_text_is_utf8(text);
    if (is_utf8)
        gs_buffer_append(&column->values, text.data, text.size);
    else
        gs_text_append_printable(&column->values, text);
    gs_column_end_row(column);
    return is_utf8;
}

static void add_moment(gs_column *column, const OGRField *value)
{
    int64_t days = 0;
    if (column->type.kind != GS_TIME &&
        !gs_days_from_date(value->Date.Year, value->Date.Month, value->Date.Day, &days)) {
        gs_column_add_nulls(column, 1);
        return;
    }
    int zone = value->Date.TZFlag; /* quarters of an hour from OGR_TZFLAG_UTC */
    bool zoned = column->type.kind != GS_TIME && zone > OGR_TZFLAG_MIXED_TZ;
    int64_t minutes =
        value->Date.Hour * 60 + value->Date.Minute - (zoned ? (zone - OGR_TZFLAG_UTC) * 15 : 0);
    add_integer(column, column->type.kind == GS_DATE
                            ? days
                            : days * GS_DAY_US + minutes * 60 * GS_SECOND_US +
                                  llround(value->Date.Second * 1e3) * 1000);
}

static bool add_list(gs_column *column, OGRFieldType type, const OGRField *value)
{
    gs_column *items = column->children.items;
    bool is_utf8 = true;
    for (int i = 0; i < value->IntegerList.nCount; i++)
        if (type == OFTIntegerList)
            add_integer(items, value->IntegerList.paList[i]);
        else if (type == OFTInteger64List)
            add_integer(items, value->Integer64List.paList[i]);
        else if (type == OFTRealList)
            add_real(items, value->RealList.paList[i]);
        else
            is_utf8 &= add_text(items, value->StringList.paList[i]);
    gs_column_end_row(column);
    return is_utf8;
}

bool gs_field_append(gs_column *column, OGRFeatureH feature, int field)
{
    if (!OGR_F_IsFieldSetAndNotNull(feature, field)) {
        gs_column_add_nulls(column, 1);
        return true;
    }
    const OGRField *value = OGR_F_GetRawFieldRef(feature, field);
    switch (column->type.kind) {
    case GS_STRING:
        return add_text(column, OGR_F_GetFieldAsString(feature, field));
    case GS_ARRAY:
        return add_list(column, OGR_Fld_GetType(OGR_F_GetFieldDefnRef(feature, field)), value);
    case GS_BINARY:
        gs_column_add_bytes(
            column, (gs_bytes){(const char *)value->Binary.paData, (size_t)value->Binary.nCount});
        break;
    case GS_FLOAT32:
    case GS_FLOAT64:
        add_real(column, value->Real);
        break;
    case GS_BOOL:
    case GS_INT32:
    case GS_INT64:
        add_integer(column, OGR_F_GetFieldAsInteger64(feature, field));
        break;
    default:
        add_moment(column, value);
    }
    return true;
}
