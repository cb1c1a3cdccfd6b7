/* Spatial filters and predicates, such as in_polygon and ST_Within, parsed into one form. */
#pragma once
#include "query/rewrite/scope.h"

typedef enum {
    GS_ANY_SHAPES,
    GS_AREAS,
    GS_LINES,
} gs_shape_kinds;

/* Empty when zeroed. It holds a reference to each expression. */
typedef struct {
    const char *name; /* NULL if the node is no such call */
    gs_set_rules rules;
    gs_shape_kinds kinds;
    bool takes_query; /* its shapes may be the rows of a subquery */
    json_t *place;    /* an array: a longitude and a latitude, or an id */
    json_t *shape, *buffer;
} gs_spatial_call;

/* The caller frees `out` whatever the result. */
gs_status gs_spatial_call_read(const gs_scope *scope, json_t *node, gs_spatial_call *out);
void gs_spatial_call_free(gs_spatial_call *call);

/* Whether it is one of the functions that exist only as they are rewritten. */
bool gs_is_spatial_filter(gs_bytes name);

/* A new array of two expressions: the shape as text, and the buffer as a double. */
json_t *gs_spatial_call_terms(const gs_spatial_call *call);

/* One of query/engine/filters.h, given a set's number and the call's place. */
json_t *gs_spatial_call_function(const gs_spatial_call *call, const char *name, size_t set);

/* If call sites are wanted, adds that of the call, which `node` still is. For a join it takes
 * `shapes`, which is otherwise NULL. */
void gs_spatial_call_add_site(const gs_scope *scope, const gs_spatial_call *call,
                              const json_t *node, size_t set, gs_batch *shapes);

/* Finds or makes the set of `shapes`, which has a column of texts and one of buffers. In a join
 * each row is one member, and otherwise each shape is. */
gs_status gs_spatial_call_set(const gs_scope *scope, const gs_spatial_call *call,
                              const gs_batch *shapes, bool is_join, size_t *number);
