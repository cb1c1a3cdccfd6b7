#include "io/gdal/geojson_check.h"

#include <cpl_vsi.h>

/* How many brackets are open within the collection, its array "features" and an item of that. */
enum {
    IN_COLLECTION = 1,
    IN_ARRAY,
    IN_ITEM,
};

typedef struct {
    char text[16]; /* the start of a string: enough to tell the three that matter */
    size_t size;
} word;

typedef struct {
    int depth;
    bool in_string, is_escaped, in_features, is_feature;
    word last, key;
    size_t items;
} scanner;

static void scan_string(scanner *scan, char next)
{
    scan->in_string = scan->is_escaped || next != '"';
    scan->is_escaped = !scan->is_escaped && next == '\\';
    if (scan->in_string && scan->last.size + 1 < sizeof scan->last.text)
        scan->last.text[scan->last.size++] = next;
    if (!scan->in_string && scan->depth == IN_ITEM && strcmp(scan->key.text, "type") == 0)
        scan->is_feature |= strcmp(scan->last.text, "Feature") == 0;
}

/* False at the end of an item that is no feature. */
static bool scan_structure(scanner *scan, char next)
{
    if (next == '"') {
        scan->in_string = true;
        scan->last = (word){0};
    } else if (next == ':' || next == ',') {
        scan->key = next == ':' ? scan->last : (word){0};
    } else if (next == '{' || next == '[') {
        if (++scan->depth == IN_ARRAY)
            scan->in_features = next == '[' && strcmp(scan->key.text, "features") == 0;
        scan->items += scan->in_features && scan->depth == IN_ITEM;
        scan->is_feature &= scan->depth != IN_ITEM;
    } else if (next == '}' || next == ']') {
        return scan->depth-- != IN_ITEM || !scan->in_features || scan->is_feature;
    }
    return true;
}

gs_status gs_geojson_check(GDALDatasetH dataset, gs_error *err)
{
    VSILFILE *file =
        gs_gdal_is_format(dataset, "GeoJSON") ? VSIFOpenL(GDALGetDescription(dataset), "rb") : NULL;
    if (!file)
        return GS_OK;
    scanner scan = {0};
    bool is_sound = true;
    char block[1 << 16];
    for (size_t size; is_sound && (size = VSIFReadL(block, 1, sizeof block, file)) > 0;)
        for (size_t i = 0; is_sound && i < size; i++)
            if (scan.in_string)
                scan_string(&scan, block[i]);
            else
                is_sound = scan_structure(&scan, block[i]);
    VSIFCloseL(file);
    return is_sound ? GS_OK
                    : gs_fail(err, GS_BAD_INPUT,
                              "feature %zu lacks \"type\": \"Feature\", in exactly that spelling, "
                              "which GeoJSON requires",
                              scan.items);
}
