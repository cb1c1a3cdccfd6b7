/* Each rank of match has a scan range for the period's own positions, and may have one on either
 * side for records that last into it. */
#include "catalog/search/sqlite/index.h"

#include <inttypes.h>

typedef struct {
    const gs_search_plan *plan;
    gs_scales scales;
    gs_buffer everything; /* the term of the kind that is searched */
    gs_buffer common;     /* FTS5: what every range needs */
    gs_areas areas;       /* none unless the place is small */
    gs_scan_ranges ranges;
} planner;

/* ---- FTS5 expressions ---- */

static void append_any_term(gs_bytes terms, gs_buffer *out)
{
    for (const char *joint = "("; terms.size > 0; joint = " OR ") {
        gs_bytes term = gs_terms_take(&terms);
        gs_buffer_append(out, joint, strlen(joint));
        gs_buffer_append(out, term.data, term.size);
    }
    gs_buffer_append(out, ")", 1);
}

static void require_any_term(planner *self, gs_bytes terms)
{
    if (terms.size == 0)
        return;
    gs_buffer_printf(&self->common, "%s", self->common.size > 0 ? " AND " : "");
    append_any_term(terms, &self->common);
}

static void append_phrase(gs_bytes words, const gs_areas *areas, gs_buffer *out)
{
    for (size_t i = 0; i < GS_MAX(areas->count, 1); i++) {
        gs_buffer_printf(out, "%s\"", i > 0 ? " OR " : "");
        gs_terms_in_area(words, areas->names[i], out);
        gs_buffer_append(out, "\"", 1);
    }
}

static void append_words(planner *self, const json_t *words, const gs_areas *areas, gs_buffer *out);

static void append_list(planner *self, const json_t *list, const char *joint, const gs_areas *areas,
                        gs_buffer *out)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        gs_buffer_printf(out, "%s(", i > 0 ? joint : "");
        append_words(self, json_array_get(list, i), areas, out);
        gs_buffer_append(out, ")", 1);
    }
}

/* `words` is an expression of gs_free_text_ranks. */
static void append_words(planner *self, const json_t *words, const gs_areas *areas, gs_buffer *out)
{
    const json_t *all = json_object_get(words, "all"), *none = json_object_get(words, "none");
    if (json_object_get(words, "phrase"))
        append_phrase(gs_json_bytes(json_object_get(words, "phrase")), areas, out);
    else if (json_object_get(words, "prefix"))
        gs_buffer_printf(out, "\"%s\"*", gs_json_text(words, "prefix"));
    else if (!all)
        append_list(self, json_object_get(words, "any"), " OR ", areas, out);
    else if (json_array_size(all) == 0)
        gs_buffer_printf(out, "%s", gs_buffer_text(&self->everything));
    else
        append_list(self, all, " AND ", areas, out);
    if (json_array_size(none) > 0) {
        gs_buffer_printf(out, " NOT (");
        append_list(self, none, " OR ", &(gs_areas){0}, out);
        gs_buffer_append(out, ")", 1);
    }
}

static void require_place(planner *self, const GEOSGeometry *shape)
{
    gs_cover cover = gs_cover_of(shape, GS_COVER_MAX_CELLS);
    gs_areas areas = gs_areas_touching(cover, self->scales);
    if (areas.count > 0)
        self->areas = areas;
    gs_buffer cells = {0};
    gs_terms_touching(cover, (uint16_t)self->scales, &cells);
    require_any_term(self, gs_buffer_bytes(&cells));
    gs_buffer_free(&cells);
}

static void gather_common(planner *self)
{
    const gs_search_plan *plan = self->plan;
    const gs_search *search = plan->search;
    gs_buffer revisions = {0};
    if (search->revised_last != 0)
        gs_terms_revised(search->revised_after, search->revised_last, &revisions);
    require_any_term(self, gs_buffer_bytes(&revisions));
    gs_buffer_free(&revisions);
    for (size_t i = 0; i < plan->facets.count; i++)
        require_any_term(self, gs_bytes_of(plan->facets.items[i]));
    for (size_t i = 0; i < plan->shapes.count && !search->of_collections; i++)
        if (plan->shapes.items[i].is_required)
            require_place(self, plan->shapes.items[i].geometry);
    /* Nearly all records are Items, so that term would only add a long list to skip through. */
    if (search->of_collections || (self->common.size == 0 && !plan->ranks))
        require_any_term(self, gs_buffer_bytes(&self->everything));
}

/* ---- Ranges ---- */

/* The positions of the records whose own time lies between two instants lie between these. */

static int64_t first_position(int64_t latest_us)
{
    return latest_us == GS_END_OF_TIME ? 1 : gs_position_of(latest_us + GS_SLACK_US);
}

static int64_t last_position(int64_t earliest_us)
{
    return earliest_us == GS_START_OF_TIME
               ? INT64_MAX - 1
               : gs_position_of(earliest_us - GS_SLACK_US) + GS_POSITIONS_PER_SECOND - 1;
}

/* Takes its terms, and copies the rest. */
static void add_range(planner *self, gs_scan_range range)
{
    range.first = GS_MAX(range.first, first_position(self->plan->latest_us));
    range.last = GS_MIN(range.last, last_position(self->plan->earliest_us));
    range.not_better = gs_strdup(range.not_better);
    *gs_list_add(&self->ranges) = range;
}

/* Adds the records of `range` that last through an instant, if there can be any. */
static void add_lasting(planner *self, int64_t time_us, bool timed_later, gs_scan_range range)
{
    gs_buffer buckets = {0}, terms = {0};
    gs_terms_lasting(time_us, timed_later, self->scales, &buckets);
    if (buckets.size == 0)
        return;
    append_any_term(gs_buffer_bytes(&buckets), &terms);
    gs_buffer_printf(&terms, " AND %s", range.terms);
    range.terms = gs_buffer_text(&terms);
    add_range(self, range);
    gs_buffer_free(&buckets);
}

/* A NOT keeps FTS5 from flattening the ANDs, so it finds where the words meet before it moves
 * through the many lists of cells. A bucket's short list is quicker still, and there they stay
 * flat. */
static void add_rank(planner *self, size_t rank, const char *words, char *not_better)
{
    const gs_search_plan *plan = self->plan;
    bool by_time = !plan->search->of_collections;
    int64_t from_us = by_time ? plan->from_us : GS_START_OF_TIME,
            until_us = by_time ? plan->until_us : GS_END_OF_TIME, first = first_position(until_us),
            last = last_position(from_us);
    const char *common = gs_buffer_text(&self->common), *joint = *common && words ? " AND " : "";
    char *flat = words ? gs_format("%s%s(%s)", common, joint, words) : gs_strdup(common),
         *nested = words ? gs_format("%s%s((%s) NOT " GS_NO_TERM ")", common, joint, words)
                         : gs_strdup(common);
    if (until_us != GS_END_OF_TIME)
        add_lasting(self, until_us, true, (gs_scan_range){rank, flat, 1, first - 1, not_better});
    add_range(self, (gs_scan_range){rank, nested, first, last, not_better});
    if (from_us != GS_START_OF_TIME)
        add_lasting(self, from_us, false,
                    (gs_scan_range){rank, flat, last + 1, INT64_MAX, not_better});
    free(flat);
}

gs_scan_ranges gs_scan_ranges_of(const gs_search_plan *plan, gs_db *db)
{
    planner self = {plan, .scales = gs_sqlite_index_state(db).scales};
    gs_terms_facet("kind", gs_bytes_of(gs_search_plan_kind(plan)), &self.everything);
    gather_common(&self);
    gs_buffer words = {0}, better = {0};
    if (!plan->ranks)
        add_rank(&self, 0, NULL, "");
    for (size_t i = 0; i < json_array_size(plan->ranks); i++, words.size = 0) {
        append_words(&self, json_array_get(plan->ranks, i), &self.areas, &words);
        add_rank(&self, i, gs_buffer_text(&words), gs_buffer_text(&better));
        gs_buffer_printf(&better, " NOT (%s)", gs_buffer_text(&words));
    }
    gs_buffer_free(&better);
    gs_buffer_free(&words);
    gs_buffer_free(&self.common);
    gs_buffer_free(&self.everything);
    return self.ranges;
}

static void free_range(gs_scan_range *range)
{
    free(range->terms);
    free(range->not_better);
}

void gs_scan_ranges_free(gs_scan_ranges *ranges)
{
    gs_list_free(ranges, free_range);
}

sqlite3_stmt *gs_sqlite_select(gs_search_plan *plan, gs_db *db, const char *columns,
                               const char *rest)
{
    gs_scan_ranges ranges = gs_scan_ranges_of(plan, db);
    gs_buffer sql = {0};
    gs_buffer_printf(&sql, "WITH ranges (wanted, first, last) AS (VALUES ");
    /* Terms hold no apostrophe. */
    for (const gs_scan_range *range = ranges.items; range < ranges.items + ranges.count; range++)
        gs_buffer_printf(&sql, "%s('%s', %" PRId64 ", %" PRId64 ")",
                         range > ranges.items ? "," : "", range->terms, range->first, range->last);
    gs_buffer_printf(&sql,
                     ") SELECT %s FROM ranges CROSS JOIN terms CROSS JOIN entries e"
                     " WHERE terms MATCH wanted AND terms.rowid BETWEEN first AND last"
                     " AND e.position = terms.rowid%s AND e.kind = '%s' %s",
                     columns, gs_buffer_text(&plan->where), gs_search_plan_kind(plan), rest);
    sqlite3_stmt *statement = gs_db_prepare(db, gs_buffer_text(&sql), GS_SEARCH_LIMIT_MS);
    gs_shapes_bind(&plan->shapes, statement);
    gs_buffer_free(&sql);
    gs_scan_ranges_free(&ranges);
    return statement;
}
