#include "query/rewrite/spatial_call.h"

#include "core/text.h"

#include <xxhash.h>

enum {
    BORDER_CELLS = 16 << 10
};

/* A letter for each argument, in capitals if it may be left out: s the shapes, m "OR" or "AND", b
 * the buffer, g a geoid, p a point. */
typedef struct {
    const char *name, *arguments, *usage;
    gs_set_rules rules;
    gs_shape_kinds kinds;
} signature;

static const signature filters[] = {
    {"in_polygon", "sB", "polygon [, metres]", {0}, GS_AREAS},
    {"in_polygon_list", "smB", "polygons, 'OR' or 'AND' [, metres]", {0}, GS_AREAS},
    {"in_polyline_list", "sb", "lines, metres", {0}, GS_LINES},
    {"in_polygon_range_list",
     "sm",
     "range lists, 'OR' or 'AND'",
     {.of_ranges = true},
     GS_ANY_SHAPES},
    {"in_polygon_join", "gsB", "geoid, polygon [, metres]", {0}, GS_ANY_SHAPES},
    {"in_polygon_join_range_list", "gs", "geoid, range list", {.of_ranges = true}, GS_ANY_SHAPES},
};

/* With any other arguments these are ordinary functions. */
static const signature predicates[] = {
    {.name = "ST_Intersects", "ps"},
    {.name = "ST_Intersects", "sp"},
    {.name = "ST_Covers", "sp"},
    {.name = "ST_CoveredBy", "ps"},
    {.name = "ST_Contains", "sp", .rules = {.interior_only = true}},
    {.name = "ST_Within", "ps", .rules = {.interior_only = true}},
    {.name = "ST_DWithin", "psb"},
    {.name = "ST_DWithin", "spb"},
};

bool gs_is_spatial_filter(gs_bytes name)
{
    for (size_t i = 0; i < GS_COUNT(filters); i++)
        if (gs_text_is_word(name, filters[i].name))
            return true;
    return false;
}

void gs_spatial_call_free(gs_spatial_call *call)
{
    json_decref(call->place);
    json_decref(call->shape);
    json_decref(call->buffer);
    *call = (gs_spatial_call){0};
}

/* ---- The position to test ---- */

static json_t *place_in(const char *table, bool by_id)
{
    return by_id ? json_pack("[o]", gs_syntax_column(table, GS_GEOID))
                 : json_pack("[oo]", gs_syntax_column(table, GS_LONGITUDE),
                             gs_syntax_column(table, GS_LATITUDE));
}

/* Whether the place lies in a table that has a geoid, as events and rollups have and cells lack. */
static bool has_geoid_and(const gs_scope *scope, json_t *table, json_t *place)
{
    json_t *wanted = place_in(NULL, true);
    json_array_extend(wanted, place);
    bool has = gs_scope_table_has(scope, table, wanted);
    json_decref(wanted);
    return has;
}

/* For a filter that names no position: finds the one table in scope that has a geoid. */
static gs_status find_place(const gs_scope *scope, gs_spatial_call *call)
{
    gs_syntax_nodes tables = gs_syntax_from_tables(scope->from);
    json_t *bare = place_in(NULL, call->rules.of_ranges);
    const char *owner = NULL;
    gs_status status = GS_OK;
    for (size_t i = 0; tables.count > 1 && i < tables.count && status == GS_OK; i++) {
        if (!has_geoid_and(scope, tables.items[i], bare))
            continue;
        const char *name = gs_scope_name_table(scope, tables.items[i]);
        if (owner)
            status =
                gs_fail(scope->rewrite->err, GS_BAD_INPUT,
                        "%s could mean the rows of \"%s\" or of \"%s\"; move it into a "
                        "subquery, or write in_polygon_join%s(%s.geoid, ...)",
                        call->name, owner, name, call->rules.of_ranges ? "_range_list" : "", owner);
        owner = name;
    }
    call->place = place_in(owner, call->rules.of_ranges);
    json_decref(bare);
    free(tables.items);
    return status;
}

static gs_status read_geoid(const gs_scope *scope, json_t *geoid, gs_spatial_call *call)
{
    const json_t *names = json_object_get(geoid, "column_names");
    size_t count = json_array_size(names);
    if (call->rules.of_ranges)
        call->place = json_pack("[O]", geoid);
    else if (count > 1)
        call->place = place_in(json_string_value(json_array_get(names, count - 2)), false);
    else if (count == 0)
        return gs_fail(scope->rewrite->err, GS_BAD_INPUT,
                       "%s starts with a table's geoid column, to say whose position to test",
                       call->name);
    return call->place ? GS_OK : find_place(scope, call);
}

static bool is_row_point(json_t *node)
{
    return gs_syntax_is(node, "function_name", "ST_Point") && gs_syntax_child(node, 1) &&
           !gs_syntax_child(node, 2) && gs_syntax_names_column(node);
}

/* Of two points, the event's is the place, and the other's the shape. */
static bool is_better_place(const gs_scope *scope, json_t *point)
{
    gs_syntax_nodes tables =
        is_row_point(point) ? gs_syntax_from_tables(scope->from) : (gs_syntax_nodes){0};
    bool found = false;
    for (size_t i = 0; i < tables.count && !found; i++)
        found = has_geoid_and(scope, tables.items[i], json_object_get(point, "children"));
    free(tables.items);
    return found;
}

/* ---- Arguments ---- */

static gs_status read_mode(const gs_scope *scope, const json_t *mode, gs_spatial_call *call)
{
    const json_t *value = json_object_get(mode, "value");
    gs_bytes word = gs_text_trim(gs_bytes_of(gs_json_text(value, "value")));
    call->rules.needs_all = gs_text_is_word(word, "and");
    return call->rules.needs_all || gs_text_is_word(word, "or")
               ? GS_OK
               : gs_fail(scope->rewrite->err, GS_BAD_INPUT,
                         "the second argument of %s is 'OR' or 'AND'", call->name);
}

static json_t *unwrap_shape(json_t *shape)
{
    const json_t *srid = gs_syntax_literal(gs_syntax_child(shape, 1));
    bool is_plain = !gs_syntax_child(shape, 1) ||
                    (json_integer_value(srid) == 4326 && !gs_syntax_child(shape, 2));
    bool is_wrapped = gs_syntax_is(shape, "function_name", "ST_GeomFromText") ||
                      gs_syntax_is(shape, "function_name", "ST_GeomFromWKT");
    return is_wrapped && is_plain && gs_syntax_child(shape, 0) ? gs_syntax_child(shape, 0) : shape;
}

static gs_status read_arguments(const gs_scope *scope, json_t *node, const signature *as,
                                gs_spatial_call *call)
{
    *call = (gs_spatial_call){as->name, as->rules, as->kinds, .takes_query = as->usage != NULL};
    gs_status status = GS_OK;
    for (size_t i = 0; as->arguments[i] && gs_syntax_child(node, i) && status == GS_OK; i++) {
        json_t *argument = gs_syntax_child(node, i);
        char letter = as->arguments[i];
        if (letter == 's')
            call->shape = json_incref(unwrap_shape(argument));
        else if (letter == 'p')
            call->place = json_incref(json_object_get(argument, "children"));
        else if (letter == 'm')
            status = read_mode(scope, argument, call);
        else if (letter == 'g')
            status = read_geoid(scope, argument, call);
        else
            call->buffer = json_incref(argument);
    }
    if (!call->buffer)
        call->buffer = gs_syntax_constant("INTEGER", json_integer(0));
    return status != GS_OK || call->place ? status : find_place(scope, call);
}

gs_status gs_spatial_call_read(const gs_scope *scope, json_t *node, gs_spatial_call *out)
{
    *out = (gs_spatial_call){0};
    size_t count = json_array_size(json_object_get(node, "children"));
    if (!gs_syntax_is(node, "class", "FUNCTION"))
        return GS_OK;
    for (const signature *as = filters; as < filters + GS_COUNT(filters); as++) {
        if (!gs_syntax_is(node, "function_name", as->name))
            continue;
        if (count < strcspn(as->arguments, "B") || count > strlen(as->arguments))
            return gs_fail(scope->rewrite->err, GS_BAD_INPUT, "write %s(%s)", as->name, as->usage);
        return read_arguments(scope, node, as, out);
    }
    for (const signature *as = predicates; as < predicates + GS_COUNT(predicates); as++) {
        size_t point = strcspn(as->arguments, "p");
        bool has_twin =
            as + 1 < predicates + GS_COUNT(predicates) && strcmp(as->name, as[1].name) == 0;
        if (gs_syntax_is(node, "function_name", as->name) && count == strlen(as->arguments) &&
            is_row_point(gs_syntax_child(node, point)) &&
            !(has_twin && is_better_place(scope, gs_syntax_child(node, !point))))
            return read_arguments(scope, node, as, out);
    }
    return GS_OK;
}

/* ---- The replacement ---- */

json_t *gs_spatial_call_terms(const gs_spatial_call *call)
{
    return json_pack("[oo]", gs_syntax_cast(json_incref(call->shape), "VARCHAR"),
                     gs_syntax_cast(json_incref(call->buffer), "DOUBLE"));
}

json_t *gs_spatial_call_function(const gs_spatial_call *call, const char *name, size_t set)
{
    json_t *arguments =
        json_pack("[o]", gs_syntax_constant("BIGINT", json_integer((json_int_t)set)));
    json_array_extend(arguments, call->place);
    return gs_syntax_function(name, arguments);
}

static json_t *geoid_beside(const gs_scope *scope, const gs_spatial_call *call)
{
    const json_t *names = json_object_get(json_array_get(call->place, 0), "column_names");
    const char *table =
        json_array_size(names) == 2 ? json_string_value(json_array_get(names, 0)) : NULL;
    json_t *own = place_in(table, call->rules.of_ranges), *geoid = NULL;
    gs_syntax_nodes tables = gs_syntax_same(own, call->place) ? gs_syntax_from_tables(scope->from)
                                                              : (gs_syntax_nodes){0};
    for (size_t i = 0; i < tables.count && !geoid; i++)
        if (has_geoid_and(scope, tables.items[i], own))
            geoid = gs_syntax_column(table, GS_GEOID);
    free(tables.items);
    json_decref(own);
    return geoid;
}

void gs_spatial_call_add_site(const gs_scope *scope, const gs_spatial_call *call,
                              const json_t *node, size_t set, gs_batch *shapes)
{
    bool is_plain = !shapes || (gs_syntax_is(call->shape, "class", "COLUMN_REF") &&
                                !gs_syntax_names_column(call->buffer));
    if (!scope->rewrite->call_sites || !is_plain)
        return;
    gs_call_site site = {gs_syntax_location(node),
                         json_incref(call->place),
                         shapes ? json_incref(call->shape) : NULL,
                         geoid_beside(scope, call),
                         set,
                         shapes ? gs_batch_move(shapes) : (gs_batch){0}};
    *gs_list_add(scope->rewrite->call_sites) = site;
}

static gs_cached_shape_set digest_of(const gs_spatial_call *call, const gs_batch *shapes,
                                     bool is_join)
{
    const gs_column *texts = &shapes->columns.items[0], *buffers = &shapes->columns.items[1];
    XXH3_state_t *state = XXH3_createState();
    XXH3_128bits_reset(state);
    XXH3_128bits_update(state, &call->rules, sizeof call->rules);
    XXH3_128bits_update(state, &is_join, sizeof is_join);
    const gs_buffer *parts[] = {&texts->offsets, &texts->values, &texts->validity, &buffers->values,
                                &buffers->validity};
    for (size_t i = 0; i < GS_COUNT(parts); i++)
        XXH3_128bits_update(state, parts[i]->data, parts[i]->size);
    XXH128_hash_t digest = XXH3_128bits_digest(state);
    XXH3_freeState(state);
    return (gs_cached_shape_set){.digest = {digest.low64, digest.high64}};
}

static gs_status check_kind(const gs_spatial_call *call, const gs_prepared_shape *shape,
                            gs_error *err)
{
    if (shape->edges.edge_count == 0)
        return GS_OK;
    if (call->kinds == GS_AREAS && !shape->has_area && shape->buffer.distance_m == 0)
        return gs_fail(err, GS_BAD_INPUT,
                       "it has no area; a line or a point needs a buffer in metres");
    if (call->kinds == GS_LINES && shape->has_area)
        return gs_fail(err, GS_BAD_INPUT, "it is no LINESTRING; in_polygon_list buffers polygons");
    return GS_OK;
}

static gs_status add_row(const gs_spatial_call *call, const gs_batch *shapes, size_t row,
                         bool is_join, gs_shape_set *set, gs_error *err)
{
    const gs_column *texts = &shapes->columns.items[0], *buffers = &shapes->columns.items[1];
    if (gs_column_is_null(texts, row) || gs_column_is_null(buffers, row))
        return is_join ? gs_shape_set_add_one(set, (gs_bytes){0}, 0, err) : GS_OK;
    gs_bytes text = gs_column_bytes(texts, row);
    text.data = text.size > 0 ? text.data : "";
    double buffer_m = gs_column_values(buffers, double)[row];
    size_t first = gs_shape_set_count(set);
    gs_status status = is_join ? gs_shape_set_add_one(set, text, buffer_m, err)
                               : gs_shape_set_add_each(set, text, buffer_m, err);
    for (size_t member = first; status == GS_OK && member < gs_shape_set_count(set); member++) {
        size_t count;
        const gs_prepared_shape *prepared = gs_shape_set_shapes(set, member, &count);
        for (size_t i = 0; status == GS_OK && i < count; i++)
            status = check_kind(call, &prepared[i], err);
    }
    return status;
}

gs_status gs_spatial_call_set(const gs_scope *scope, const gs_spatial_call *call,
                              const gs_batch *shapes, bool is_join, size_t *number)
{
    gs_execution *execution = scope->rewrite->execution;
    gs_error *err = scope->rewrite->err;
    /* An expression that is grouped by must come out the same each time that it is written. */
    gs_cached_shape_set known = digest_of(call, shapes, is_join);
    for (*number = 0; *number < execution->sets.count; ++*number)
        if (memcmp(execution->sets.items[*number].digest, known.digest, sizeof known.digest) == 0)
            return GS_OK;

    known.set = gs_shape_set_new(call->rules, execution->options->geoid_level);
    *gs_list_add(&execution->sets) = known;
    for (size_t row = 0; row < shapes->rows; row++) {
        gs_status status = add_row(call, shapes, row, is_join, known.set, err);
        if (status != GS_OK)
            return shapes->rows == 1
                       ? gs_fail_in(err, status, "%s", call->name)
                       : gs_fail_in(err, status, "%s, shape %zu", call->name, row + 1);
        if (execution->cancelled)
            return gs_fail(err, GS_FAILED, "the query was interrupted");
        if (execution->shape_bytes + gs_shape_set_size(known.set) >
            execution->options->memory_bytes)
            return gs_fail(err, GS_FAILED, "the shapes need more than the query's %zu MB of memory",
                           execution->options->memory_bytes >> 20);
    }
    gs_shape_set_finish(known.set, BORDER_CELLS, execution->options->threads);
    execution->shape_bytes += gs_shape_set_size(known.set);
    return GS_OK;
}
