/* The shapes of one filter or join, numbered from 0 and indexed by GeoSOT id. Once finished, any
 * number of threads may read a set. */
#pragma once
#include "query/shape/prepared_shape.h"

enum {
    GS_MAX_SET_SHAPES = 2 * 1000 * 1000
};

typedef struct {
    bool of_ranges;     /* its members are range lists, and a row is tested by its id alone */
    bool interior_only; /* borders do not count */
    bool needs_all;     /* a row must lie in every member, rather than in any */
} gs_set_rules;

typedef struct gs_shape_set gs_shape_set;

gs_shape_set *gs_shape_set_new(gs_set_rules rules, int level);
void gs_shape_set_free(gs_shape_set *set);

/* Adds a member for each shape or RANGELIST in `text`. */
gs_status gs_shape_set_add_each(gs_shape_set *set, gs_bytes text, double buffer_m, gs_error *err);

/* Adds one member for all of `text`. If its data is NULL, the member holds nothing. */
gs_status gs_shape_set_add_one(gs_shape_set *set, gs_bytes text, double buffer_m, gs_error *err);

/* Covers the members with about this many border cells in all. */
void gs_shape_set_finish(gs_shape_set *set, size_t border_cells, size_t threads);

gs_set_rules gs_shape_set_rules(const gs_shape_set *set);
size_t gs_shape_set_count(const gs_shape_set *set);

/* Bytes of memory, roughly. */
size_t gs_shape_set_size(const gs_shape_set *set);

/* A member's shapes: none for a range list. */
const gs_prepared_shape *gs_shape_set_shapes(const gs_shape_set *set, size_t member, size_t *count);

/* Sorted ranges, apart from each other, that hold the id of every row that a member does, or that
 * any does if `member` is SIZE_MAX. The caller frees the items. */
gs_cell_cover gs_shape_set_ranges(const gs_shape_set *set, size_t member);

/* One thread's look-ups. Zero it before the first, and free `members.items` after the last. */
typedef struct {
    size_t place; /* where the last id was found; rows mostly come in order of id */
    GS_LIST(uint32_t) members;
} gs_set_search;

/* `id` is the point's at the set's level. */
bool gs_shape_set_holds(const gs_shape_set *set, int64_t id, gs_position point,
                        gs_set_search *search);

/* Lists in `search` the members that hold the point. */
void gs_shape_set_find(const gs_shape_set *set, int64_t id, gs_position point,
                       gs_set_search *search);
