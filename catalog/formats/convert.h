/* Metadata in any format that we know, as STAC 1.0 Items and Collections. Any thread may call
 * these. Nothing that a document names is ever opened or fetched. */
#pragma once
#include "core/buffer.h"
#include "core/config.h"

#include <jansson.h>

enum {
    GS_MAX_DOCUMENT_BYTES = 64 << 20
};

/* The config's mappings, which describe providers' own formats, and its themes. NULL stands for the
 * shipped themes alone. */
typedef struct gs_conversion gs_conversion;

/* Reads the keys "mappings" and "themes" of the catalog's section. Free it before the config. */
gs_conversion *gs_conversion_read(gs_node *section);
void gs_conversion_free(gs_conversion *conversion);

/* An Item has an id, "datetime" or both ends of a range (in UTC), and a geometry that is null or in
 * normal form (index/geometry/shape.h) with its "bbox". gs_convert gives it a "collection" if it
 * has none. Its themes are the list "geosluice:themes": in an Item's properties, at the top of a
 * Collection.
 */
typedef struct {
    json_t *stac;       /* NULL if the record is bad */
    char *fault;        /* and then, why */
    const char *format; /* "stac", "umm-g", ... or a mapping's name; NULL if none fits */
    gs_buffer original; /* the document; or, where that holds many records, this one's part */
    int64_t revised_us; /* when its source says that it last changed; 0 if it does not say */
} gs_converted;

typedef GS_LIST(gs_converted) gs_converted_list;

/* Adds the records in `document` to `out`, bad ones too. A document that cannot be read at all
 * gives one bad record. */
void gs_convert(const gs_conversion *conversion, gs_bytes document, gs_converted_list *out);
void gs_converted_list_free(gs_converted_list *records);

/* The same for one STAC Item or Collection that is already parsed, which is changed in place. */
gs_status gs_convert_stac(const gs_conversion *conversion, json_t *stac, gs_error *err);

/* Whether `name` is a built-in format or one of the mappings. */
bool gs_conversion_has_format(const gs_conversion *conversion, const char *name);

/* An Item as a UMM-G 1.6 granule, which the caller releases. */
json_t *gs_item_to_umm_g(const json_t *item);
