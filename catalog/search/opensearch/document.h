/* An entry as a document of OpenSearch. It has these fields:
 *
 *     kind, collection, id, revision, deleted
 *     stored                     not indexed: revised_us, the entry's JSON, and WKB in Base64
 *
 * A record also has these:
 *
 *     time_us, start_us, end_us, cloud_cover
 *     tally                      the values that it is counted under, as the text of a JSON array
 *     terms                      catalog/search/terms.h, so that both back ends read text alike
 *     west, south, east, north   the footprint's box
 *     lon, lat                   one of its vertices
 *     values, order              catalog/search/opensearch/properties.h
 *
 * The footprint is no geo_shape: that is rounded, reads long edges as crossing the antimeridian,
 * and refuses some shapes that GEOS accepts. Nothing that a record holds can have its document
 * refused, which would stop the index at that revision. */
#pragma once
#include "catalog/intake/checksum.h"
#include "catalog/search/entry.h"
#include "catalog/search/terms.h"

/* Raise it with any change to the fields or the terms, so that indexes are rebuilt. */
enum {
    GS_DOCUMENT_LAYOUT = 1
};

/* {"settings", "mappings"} */
json_t *gs_document_index_definition(void);

gs_hex_digest gs_document_id(gs_bytes kind, gs_bytes collection, gs_bytes id);

/* For a row of the journal. */
json_t *gs_document_of_row(const gs_batch *rows, size_t row, gs_words *words);

/* The document of a large entry leaves out what is large. This gives such a one's "_source" whole,
 * from its row. */
bool gs_document_is_partial(const json_t *source);
json_t *gs_document_source_of_row(const gs_batch *rows, size_t row);

/* Borrows from `source` and from `wkb`, which is NULL if the footprint is not wanted. */
gs_entry gs_document_entry(const json_t *source, gs_buffer *wkb);
