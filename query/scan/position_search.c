#include "query/scan/position_search.h"

#include "index/grid/geosot.h"

void gs_position_search_free(gs_position_search *search)
{
    for (size_t i = 0; i < GS_COORDINATES; i++)
        gs_buffer_free(&search->coordinates[i].room);
}

void gs_position_search_reset(gs_position_search *search, const gs_schema *wanted)
{
    search->wanted = wanted;
    search->among = NULL;
}

bool gs_position_search_take(gs_position_search *search, gs_parquet_file *file, size_t row_group,
                             const gs_condition *among)
{
    static const char *const names[GS_COORDINATES] = {GS_LONGITUDE, GS_LATITUDE};
    if (!search->wanted || search->among || among->geoid_level == 0)
        return false;
    int geoid = gs_parquet_file_find(file, among->column);
    if (!gs_parquet_file_is_sorted_by(file, row_group, geoid) ||
        gs_parquet_file_extent(file, row_group, geoid).has_nulls)
        return false;
    for (size_t i = 0; i < GS_COORDINATES; i++) {
        const gs_column *column = gs_batch_find(search->wanted, names[i]);
        int leaf = column && column->type.kind == GS_FLOAT64 ? gs_parquet_file_find(file, column)
                                                             : GS_PARQUET_ABSENT;
        if (leaf < 0 || !gs_parquet_file_can_view(file, row_group, leaf))
            return false;
        search->coordinates[i].column = (size_t)(column - search->wanted->columns.items);
        search->coordinates[i].leaf = leaf;
    }
    search->among = among;
    search->file = file;
    search->row_group = row_group;
    return true;
}

/* A search of rows that lie in one page of each coordinate. */
typedef struct {
    gs_parquet_plain_page pages[GS_COORDINATES];
    int level;
    gs_row_spans found;
} page_search;

static const char *value_at(const gs_parquet_plain_page *page, int64_t row)
{
    return page->values.data + (size_t)(row - page->rows.first) * sizeof(double);
}

static int64_t geoid_at(const page_search *search, int64_t row)
{
    double lon_deg, lat_deg;
    memcpy(&lon_deg, value_at(&search->pages[0], row), sizeof lon_deg);
    memcpy(&lat_deg, value_at(&search->pages[1], row), sizeof lat_deg);
    return (int64_t)gs_geosot_id(lon_deg, lat_deg, search->level);
}

/* The first interval that does not end before `id`. */
static const gs_key_interval *seek(const gs_key_interval *first, const gs_key_interval *end,
                                   int64_t id)
{
    while (first < end) {
        const gs_key_interval *middle = first + (end - first) / 2;
        if (middle->high.number < id)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* The geoids of `rows` are from `low` to `high`, and the intervals from `first` up to `end` are
 * those that reach between the two. The middle row divides both the rows and the intervals. */
static void bisect(page_search *search, gs_row_span rows, int64_t low, int64_t high,
                   const gs_key_interval *first, const gs_key_interval *end)
{
    if (rows.first == rows.end || first == end)
        return;
    bool ends_pass = first->low.number <= low && high <= end[-1].high.number;
    if (ends_pass && (first + 1 == end || rows.end - rows.first <= GS_SHORT_GAP_ROWS)) {
        gs_row_spans_add(&search->found, rows);
        return;
    }
    int64_t middle = rows.first + (rows.end - rows.first) / 2, id = geoid_at(search, middle);
    const gs_key_interval *next = seek(first, end, id);
    bool passes = next < end && next->low.number <= id;
    bisect(search, (gs_row_span){rows.first, middle}, low, id, first, next + passes);
    if (passes)
        gs_row_spans_add(&search->found, (gs_row_span){middle, middle + 1});
    bisect(search, (gs_row_span){middle + 1, rows.end}, id, high, next, end);
}

static void search_rows(page_search *search, const gs_condition *among, gs_row_span rows)
{
    const gs_key_interval *all = among->intervals.items, *end = all + among->intervals.count;
    int64_t low = geoid_at(search, rows.first), high = geoid_at(search, rows.end - 1);
    const gs_key_interval *first = seek(all, end, low), *last = seek(first, end, high);
    search->found.count = 0;
    bisect(search, rows, low, high, first, last + (last < end && last->low.number <= high));
}

/* No span is joined to one of the page before, whose positions are gone by now. */
static void keep_found(const gs_position_search *search, const page_search *in_page,
                       gs_row_spans *passing, gs_batch *rows)
{
    for (size_t i = 0; i < in_page->found.count; i++) {
        gs_row_span span = *gs_list_add(passing) = in_page->found.items[i];
        size_t count = (size_t)(span.end - span.first);
        for (size_t k = 0; k < GS_COORDINATES; k++)
            memcpy(gs_column_extend(&rows->columns.items[search->coordinates[k].column], count),
                   value_at(&in_page->pages[k], span.first), count * sizeof(double));
    }
}

gs_status gs_position_search_run(gs_position_search *search, gs_row_spans *spans, gs_batch *rows,
                                 uint64_t *fetched, gs_error *err)
{
    gs_parquet_view *views[GS_COORDINATES] = {0};
    gs_status status = GS_OK;
    for (size_t k = 0; k < GS_COORDINATES && status == GS_OK; k++)
        status = gs_parquet_view_open(search->file, search->row_group, search->coordinates[k].leaf,
                                      spans, &search->coordinates[k].room, &views[k], fetched, err);
    page_search in_page = {.level = search->among->geoid_level};
    gs_row_spans passing = {0};
    for (size_t i = 0; i < spans->count && status == GS_OK; i++) {
        for (gs_row_span rest = spans->items[i], part; rest.first < rest.end;
             rest.first = part.end) {
            part = rest;
            for (size_t k = 0; k < GS_COORDINATES && status == GS_OK; k++) {
                status = gs_parquet_view_page(views[k], part.first, &in_page.pages[k], err);
                part.end = GS_MIN(part.end, in_page.pages[k].rows.end);
            }
            if (status != GS_OK)
                break;
            search_rows(&in_page, search->among, part);
            keep_found(search, &in_page, &passing, rows);
        }
    }
    for (size_t k = 0; k < GS_COORDINATES; k++)
        gs_parquet_view_close(views[k]);
    free(in_page.found.items);
    gs_row_spans_replace(spans, passing);
    return status;
}
