#include "query/spark/spark.h"

#include "core/number.h"
#include "core/value_text.h"
#include "query/sql/tokens.h"

#include <inttypes.h>
#include <math.h>

enum {
    MAX_RANGES = 64 /* Spark plans a long OR slowly, and recursively */
};

#define SAG_M 0.001
#define ZONES_TYPE                                                                                 \
    "array<struct<box:array<double>,edges:array<array<double>>,chords:array<array<double>>,reach:" \
    "double>>"

/* An edge is two vertices and whether it is a ring's. The sum counts the rings' edges to the east,
 * and is negative for a point on any edge. */
#define TURN "((e[0] - gs_x) * (e[3] - gs_y) - (e[1] - gs_y) * (e[2] - gs_x))"
#define CROSSINGS                                                                          \
    "aggregate(z.edges, 0L, (n, e) -> n + CASE"                                            \
    " WHEN gs_y NOT BETWEEN least(e[1], e[3]) AND greatest(e[1], e[3]) THEN 0"             \
    " WHEN " TURN " = 0 AND gs_x BETWEEN least(e[0], e[2]) AND greatest(e[0], e[2])"       \
    " THEN -4294967296"                                                                    \
    " WHEN e[4] = 1 AND (e[1] > gs_y) != (e[3] > gs_y) AND (" TURN " > 0) = (e[3] > gs_y)" \
    " THEN 1 ELSE 0 END"

/* As query/shape/shape_buffer.h, without its last resort. A chord is a start, a direction and a
 * length. */
#define NORMAL "6378137D / sqrt(1 - 0.0066943799901413165D * pow(sin(radians(gs_y)), 2))"
#define VECTOR                                                            \
    "array(" NORMAL " * cos(radians(gs_y)) * cos(radians(gs_x)), " NORMAL \
    " * cos(radians(gs_y)) * sin(radians(gs_x)), " NORMAL                 \
    " * 0.9933056200098587D * sin(radians(gs_y)))"
#define ALONG \
    "least(greatest((p[0] - c[0]) * c[3] + (p[1] - c[1]) * c[4] + (p[2] - c[2]) * c[5], 0), c[6])"
#define IN_REACH                                                                          \
    "exists(array(" VECTOR "), p -> exists(z.chords, c -> exists(array(" ALONG "), t -> " \
    "pow(p[0] - c[0] - t * c[3], 2) + pow(p[1] - c[1] - t * c[4], 2) + "                  \
    "pow(p[2] - c[2] - t * c[5], 2) <= z.reach * z.reach)))"

#define IN_BOX "gs_x BETWEEN z.box[0] AND z.box[2] AND gs_y BETWEEN z.box[1] AND z.box[3]"

void gs_spark_append_string(gs_buffer *out, gs_bytes text)
{
    gs_buffer_append(out, "'", 1);
    for (const char *at = text.data; at != text.data + text.size; at++) {
        gs_buffer_append(out, "\\", *at == '\\' || *at == '\'');
        /* Spark would put a setting's value in place of ${name}. */
        if (*at == '$')
            gs_buffer_printf(out, "\\u0024");
        else
            gs_buffer_append(out, at, 1);
    }
    gs_buffer_append(out, "'", 1);
}

void gs_spark_append_sql(gs_buffer *out, gs_bytes sql)
{
    gs_buffer inner = {0};
    for (const char *at = sql.data; at < sql.data + sql.size;) {
        gs_token token = gs_token_at(at);
        char quote = *at;
        bool is_quoted = (quote == '\'' || quote == '"') && token.text.size >= 2;
        inner.size = 0;
        for (size_t i = 1; is_quoted && i + 1 < token.text.size; i += 1 + (at[i] == quote)) {
            gs_buffer_append(&inner, "`", quote == '"' && at[i] == '`');
            gs_buffer_append(&inner, &at[i], 1);
        }
        if (!is_quoted)
            gs_buffer_append(out, at, token.text.size);
        else if (quote == '"')
            gs_buffer_printf(out, "`%s`", gs_buffer_text(&inner));
        else
            gs_spark_append_string(out, gs_bytes_of(gs_buffer_text(&inner)));
        at = gs_token_end(token);
    }
    gs_buffer_free(&inner);
}

/* ---- Shapes as JSON ---- */

static void append_numbers(gs_buffer *json, bool is_first, const double *numbers, size_t count)
{
    gs_buffer_append(json, ",", !is_first);
    for (size_t i = 0; i < count; i++) {
        gs_buffer_append(json, i == 0 ? "[" : ",", 1);
        gs_number_append_double(json, numbers[i]);
    }
    gs_buffer_append(json, "]", 1);
}

static void append_chords(gs_buffer *json, const gs_prepared_shape *shape)
{
    gs_shape_buffer buffer = gs_shape_buffer_new(&shape->edges, shape->buffer.distance_m, SAG_M);
    gs_buffer_printf(json, ",\"reach\":%.17g,\"chords\":[", (buffer.near_m + buffer.far_m) / 2);
    uint32_t *offsets = gs_edge_tree_offsets(&buffer.pieces);
    for (size_t i = 0; i < buffer.pieces.edge_count; i++) {
        const gs_chord *chord = gs_shape_buffer_chord(&buffer, offsets[i]);
        gs_vector a = chord->from, b = chord->to;
        double length = hypot(hypot(b.x - a.x, b.y - a.y), b.z - a.z),
               unit = length > 0 ? length : 1;
        append_numbers(json, i == 0,
                       (double[]){a.x, a.y, a.z, (b.x - a.x) / unit, (b.y - a.y) / unit,
                                  (b.z - a.z) / unit, length},
                       7);
    }
    gs_buffer_append(json, "]", 1);
    free(offsets);
    gs_shape_buffer_free(&buffer);
}

static void append_shape(gs_buffer *json, const gs_prepared_shape *shape)
{
    gs_box box = gs_shape_buffer_around(&shape->buffer, shape->bounds);
    bool wraps = box.west_deg < -180 || box.east_deg > 180;
    gs_buffer_printf(json, "{\"box\":");
    append_numbers(json, true,
                   (double[]){wraps ? -180 : box.west_deg, box.south_deg,
                              wraps ? 180 : box.east_deg, box.north_deg},
                   4);
    gs_buffer_printf(json, ",\"edges\":[");
    size_t cursor = 0, written = 0;
    for (const gs_edge_node *leaf; (leaf = gs_edge_tree_next(&shape->edges, GS_WORLD, &cursor));)
        for (size_t i = 0; i < leaf->edge_count; i++) {
            gs_edge edge = gs_edge_at(&shape->edges, gs_edge_offset(leaf, i));
            append_numbers(json, written++ == 0,
                           (double[]){edge.from.lon_deg, edge.from.lat_deg, edge.to.lon_deg,
                                      edge.to.lat_deg, leaf->is_ring},
                           5);
        }
    gs_buffer_append(json, "]", 1);
    if (shape->buffer.distance_m > 0)
        append_chords(json, shape);
    gs_buffer_append(json, "}", 1);
}

/* Appends an array of its shapes or ranges. Returns whether any has a buffer. */
static bool append_member(gs_buffer *json, const gs_shape_set *set, size_t member)
{
    size_t count;
    const gs_prepared_shape *shapes = gs_shape_set_shapes(set, member, &count);
    gs_cell_cover ranges =
        gs_shape_set_rules(set).of_ranges ? gs_shape_set_ranges(set, member) : (gs_cell_cover){0};
    bool has_buffer = false;
    gs_buffer_append(json, "[", 1);
    for (size_t i = 0; i < count; i++) {
        gs_buffer_append(json, ",", i > 0);
        append_shape(json, &shapes[i]);
        has_buffer |= shapes[i].buffer.distance_m > 0;
    }
    for (size_t i = 0; i < ranges.count; i++)
        gs_buffer_printf(json, "%s[%" PRId64 ",%" PRId64 "]", i > 0 ? "," : "",
                         ranges.items[i].first, ranges.items[i].last);
    gs_buffer_append(json, "]", 1);
    free(ranges.items);
    return has_buffer;
}

/* An array of the members or, for a join, a map from their texts. */
static bool append_members(gs_buffer *out, const gs_shape_set *set, const gs_column *texts)
{
    gs_buffer json = {0};
    bool has_buffer = false;
    gs_buffer_append(&json, texts ? "{" : "[", 1);
    for (size_t i = 0; i < gs_shape_set_count(set); i++) {
        if (texts && gs_column_is_null(texts, i))
            continue;
        gs_buffer_append(&json, ",", json.size > 1);
        if (texts) {
            gs_value_append_json(&json, texts, i);
            gs_buffer_append(&json, ":", 1);
        }
        has_buffer |= append_member(&json, set, i);
    }
    gs_buffer_append(&json, texts ? "}" : "]", 1);
    gs_buffer_printf(out, "from_json(");
    gs_spark_append_string(out, gs_buffer_bytes(&json));
    gs_buffer_printf(out, ", '%s%s>')", texts ? "map<string," : "array<",
                     gs_shape_set_rules(set).of_ranges ? "array<array<bigint>>" : ZONES_TYPE);
    gs_buffer_free(&json);
    return has_buffer;
}

/* ---- The predicate ---- */

/* Bridges ever wider gaps until few ranges are left. */
static void append_ranges(gs_buffer *out, const gs_shape_set *set, const char *geoid)
{
    gs_cell_cover ranges = gs_shape_set_ranges(set, SIZE_MAX);
    for (int64_t gap = 2; ranges.count > MAX_RANGES; gap *= 2) {
        size_t kept = 1;
        for (size_t i = 1; i < ranges.count; i++) {
            if (ranges.items[i].first - ranges.items[kept - 1].last <= gap)
                ranges.items[kept - 1].last = ranges.items[i].last;
            else
                ranges.items[kept++] = ranges.items[i];
        }
        ranges.count = kept;
    }
    for (size_t i = 0; i < ranges.count; i++)
        gs_buffer_printf(out, "%s%s BETWEEN %" PRId64 " AND %" PRId64 "%s", i == 0 ? "(" : " OR ",
                         geoid, ranges.items[i].first, ranges.items[i].last,
                         i + 1 == ranges.count ? ")\n  AND " : "");
    free(ranges.items);
}

typedef struct {
    const char *first, *second, *geoid, *shape; /* "" where the call has none */
} terms;

static void append_test(gs_buffer *out, const gs_shape_set *set, const gs_column *texts, terms in)
{
    gs_set_rules rules = gs_shape_set_rules(set);
    if (*in.geoid)
        append_ranges(out, set, in.geoid);
    gs_buffer_printf(out, "IF(%s IS NULL OR %s IS NULL, NULL, ", in.first,
                     rules.of_ranges ? in.first : in.second);
    if (texts)
        gs_buffer_printf(out, "exists(try_element_at(");
    else
        gs_buffer_printf(out, "%s(",
                         rules.needs_all && gs_shape_set_count(set) > 0 ? "forall" : "exists");
    bool has_buffer = append_members(out, set, texts);
    if (texts)
        gs_buffer_printf(out, ", %s), ", in.shape);
    else
        gs_buffer_printf(out, ", gs_zones -> exists(gs_zones, ");

    gs_buffer_printf(out, "gs_zone -> ");
    const char *edge = rules.interior_only ? "179.99999999999997D" : "180D";
    if (rules.of_ranges)
        gs_buffer_printf(out, "%s BETWEEN gs_zone[0] AND gs_zone[1]", in.first);
    else
        gs_buffer_printf(out,
                         "exists(array(double(%s)), gs_y -> %s(IF(abs(%s) = 180, array(%s, -%s), "
                         "array(double(%s))), gs_x -> exists(array(gs_zone), z -> " IN_BOX
                         " AND (" CROSSINGS ", n -> %sn %% 2 = 1)%s))))",
                         in.second, rules.interior_only ? "forall" : "exists", in.first, edge, edge,
                         in.first, rules.interior_only ? "" : "n < 0 OR ",
                         has_buffer ? " OR z.chords IS NOT NULL AND " IN_REACH : "");
    gs_buffer_printf(out, texts ? "))" : ")))");
}

gs_status gs_spark_append_predicate(gs_execution *execution, const gs_call_site *call,
                                    gs_buffer *out, gs_error *err)
{
    const gs_shape_set *set = execution->sets.items[call->set].set;
    for (size_t i = 0, count; i < gs_shape_set_count(set); i++) {
        const gs_prepared_shape *shapes = gs_shape_set_shapes(set, i, &count);
        while (count-- > 0)
            if (shapes[count].with_lines)
                return gs_fail(err, GS_BAD_INPUT,
                               "for Spark, ST_Contains and ST_Within need polygons");
    }
    json_t *expressions[] = {json_array_get(call->place, 0), json_array_get(call->place, 1),
                             call->geoid, call->shape};
    gs_buffer sql[GS_COUNT(expressions)] = {0}, ours = {0};
    gs_status status = GS_OK;
    for (size_t i = 0; i < GS_COUNT(expressions) && status == GS_OK; i++) {
        ours.size = 0;
        status = expressions[i]
                     ? gs_statement_deparse_expression(execution, expressions[i], &ours, err)
                     : GS_OK;
        gs_spark_append_sql(&sql[i], gs_bytes_of(gs_buffer_text(&ours)));
    }
    gs_buffer_append(out, "(", 1);
    append_test(out, set, call->shape ? &call->shapes.columns.items[0] : NULL,
                (terms){gs_buffer_text(&sql[0]), gs_buffer_text(&sql[1]), gs_buffer_text(&sql[2]),
                        gs_buffer_text(&sql[3])});
    gs_buffer_append(out, ")", 1);
    for (size_t i = 0; i < GS_COUNT(sql); i++)
        gs_buffer_free(&sql[i]);
    gs_buffer_free(&ours);
    return status;
}
