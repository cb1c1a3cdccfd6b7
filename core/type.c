#include "core/type.h"

#include "core/memory.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    size_t width;
} kinds[] = {
    [GS_NULL] = {"unknown", 0},
    [GS_BOOL] = {"boolean", 1},
    [GS_INT32] = {"int", 4},
    [GS_INT64] = {"long", 8},
    [GS_FLOAT32] = {"float", 4},
    [GS_FLOAT64] = {"double", 8},
    [GS_DECIMAL] = {"decimal", 16},
    [GS_DATE] = {"date", 4},
    [GS_TIME] = {"time", 8},
    [GS_TIMESTAMP] = {"timestamp", 8},
    [GS_TIMESTAMP_UTC] = {"timestamptz", 8},
    [GS_UUID] = {"uuid", 16},
    [GS_FIXED] = {"fixed", 0},
    [GS_STRING] = {"string", 0},
    [GS_BINARY] = {"binary", 0},
    [GS_STRUCT] = {"struct", 0},
    [GS_ARRAY] = {"list", 0},
    [GS_MAP] = {"map", 0},
};

size_t gs_type_width(gs_type type)
{
    return type.kind == GS_FIXED ? (size_t)type.length : kinds[type.kind].width;
}

gs_type_name gs_type_format(gs_type type)
{
    gs_type_name name;
    if (type.kind == GS_DECIMAL)
        snprintf(name.text, sizeof name.text, "decimal(%d, %d)", type.length, type.scale);
    else if (type.kind == GS_FIXED)
        snprintf(name.text, sizeof name.text, "fixed[%d]", type.length);
    else
        snprintf(name.text, sizeof name.text, "%s", kinds[type.kind].name);
    return name;
}

/* Reads a count that is followed by `closer`, and steps past both. */
static bool take_count(const char **text, char closer, int32_t *out)
{
    char *end;
    long count = strtol(*text, &end, 10);
    if (end == *text || *end != closer || count < 0 || count > INT32_MAX)
        return false;
    *text = end + 1;
    *out = (int32_t)count;
    return true;
}

bool gs_type_parse(const char *text, gs_type *out)
{
    if (gs_text_starts_with_any_case(text, "decimal(")) {
        text += 8;
        *out = gs_type_of(GS_DECIMAL);
        return take_count(&text, ',', &out->length) && take_count(&text, ')', &out->scale) &&
               !*text && out->length >= 1 && out->length <= 38 && out->scale <= out->length;
    }
    if (gs_text_starts_with_any_case(text, "fixed[")) {
        text += 6;
        *out = gs_type_of(GS_FIXED);
        return take_count(&text, ']', &out->length) && !*text;
    }
    for (gs_kind kind = GS_BOOL; kind <= GS_BINARY; kind++) {
        *out = gs_type_of(kind);
        if (kind != GS_DECIMAL && kind != GS_FIXED && strcasecmp(text, kinds[kind].name) == 0)
            return true;
    }
    return false;
}
