#include "query/scan/selection.h"

#include <math.h>

typedef enum {
    BY_ROW_GROUP,
    BY_PAGE,
    BY_VALUE,
} evidence;

typedef struct {
    gs_parquet_file *file;
    size_t row_group;
    evidence evidence;
    gs_position_search *search; /* NULL under an OR, whose other parts may need the same rows */
    uint64_t *fetched;
    gs_error *err;
} selection;

static int64_t integer_at(const char *plain, size_t width)
{
    int32_t narrow;
    int64_t wide;
    if (width == sizeof wide) {
        memcpy(&wide, plain, sizeof wide);
        return wide;
    }
    memcpy(&narrow, plain, sizeof narrow);
    return narrow;
}

static bool decode(gs_type type, gs_bytes plain, gs_sort_key *out)
{
    *out = (gs_sort_key){.text = plain};
    if (type.kind == GS_STRING || plain.size != gs_type_width(type))
        return type.kind == GS_STRING;
    if (type.kind != GS_FLOAT64) {
        *out = (gs_sort_key){.number = integer_at(plain.data, plain.size)};
        return true;
    }
    double real;
    memcpy(&real, plain.data, sizeof real);
    *out = gs_sort_key_of_double(real);
    return !isnan(real);
}

static gs_condition_result evaluate(const gs_condition *among, const gs_parquet_extent *extent)
{
    gs_type type = among->column->type;
    gs_key_interval values;
    if (extent->all_null || among->intervals.count == 0)
        return GS_NONE_PASS;
    if (!extent->bounded || !decode(type, extent->least, &values.low) ||
        !decode(type, extent->most, &values.high))
        return GS_SOME_PASS;
    return GS_MIN(gs_condition_evaluate(among, values),
                  extent->has_nulls ? GS_SOME_PASS : GS_ALL_PASS);
}

static bool is_among(const gs_condition *among, gs_sort_key key)
{
    return gs_condition_evaluate(among, (gs_key_interval){key, key}) != GS_NONE_PASS;
}

static bool is_between(int64_t value, int64_t low, int64_t high)
{
    return (uint64_t)value - (uint64_t)low <= (uint64_t)high - (uint64_t)low;
}

/* How many values in a row pass or fail as the first does. Sorted codes come in long runs. */
static size_t run_of_longs(const gs_condition *among, const int64_t *values, size_t count,
                           bool *passes)
{
    size_t at = gs_condition_seek(among, (gs_sort_key){.number = values[0]}), run = 1;
    const gs_key_interval *intervals = among->intervals.items;
    int64_t low = at > 0 ? intervals[at - 1].high.number + 1 : INT64_MIN, high = INT64_MAX;
    *passes = at < among->intervals.count && intervals[at].low.number <= values[0];
    if (*passes) {
        low = intervals[at].low.number;
        high = intervals[at].high.number;
    } else if (at < among->intervals.count) {
        high = intervals[at].low.number - 1;
    }
    while (run < count && is_between(values[run], low, high))
        run++;
    return run;
}

static gs_sort_key key_at(const gs_column *values, size_t row)
{
    return values->type.kind == GS_STRING
               ? (gs_sort_key){.text = gs_column_bytes(values, row)}
               : (gs_sort_key){.number = gs_column_values(values, int32_t)[row]};
}

/* A null's slot holds anything, which at worst lets the row through. */
static size_t run_at(const gs_condition *among, const gs_column *values, size_t row, size_t count,
                     bool *passes)
{
    if (gs_type_width(values->type) == sizeof(int64_t))
        return run_of_longs(among, gs_column_values(values, int64_t) + row, count, passes);
    gs_sort_key key = key_at(values, row);
    *passes = is_among(among, key);
    size_t run = 1;
    while (run < count && key_at(values, row + run).number == key.number &&
           gs_bytes_equal(key_at(values, row + run).text, key.text))
        run++;
    return run;
}

static size_t run_of_marks(const gs_column *marks, size_t row, size_t count, bool *passes)
{
    const char *first = marks->values.data + row, *other = memchr(first, !*first, count);
    *passes = *first;
    return other ? (size_t)(other - first) : count;
}

static void mark_texts(const gs_condition *among, gs_bytes dictionary, gs_buffer *marks)
{
    for (uint32_t size; dictionary.size >= sizeof size;) {
        memcpy(&size, dictionary.data, sizeof size);
        gs_bytes text = {dictionary.data + sizeof size,
                         GS_MIN(size, dictionary.size - sizeof size)};
        *(bool *)gs_buffer_extend(marks, 1) = is_among(among, (gs_sort_key){.text = text});
        dictionary = (gs_bytes){text.data + text.size, dictionary.size - sizeof size - text.size};
    }
}

static void mark_integers(const gs_condition *among, gs_bytes dictionary, gs_buffer *marks)
{
    size_t width = gs_type_width(among->column->type), count = dictionary.size / width;
    int64_t least = among->intervals.items[0].low.number;
    int64_t most = among->intervals.items[among->intervals.count - 1].high.number;
    bool *mark = gs_buffer_extend(marks, count);
    for (size_t i = 0; i < count; i++) {
        int64_t number = integer_at(dictionary.data + i * width, width);
        mark[i] =
            is_between(number, least, most) && is_among(among, (gs_sort_key){.number = number});
    }
}

/* Neighbouring cells need not have neighbouring ids, and then bounds rule out little. But each
 * entry of a dictionary can be judged once for all its rows, and mostly none passes. */
static gs_status evaluate_by_dictionary(const selection *s, const gs_condition *among, int leaf,
                                        gs_row_spans *spans, gs_column *passes)
{
    gs_bytes dictionary;
    gs_status status =
        gs_parquet_file_dictionary(s->file, s->row_group, leaf, &dictionary, s->fetched, s->err);
    if (status != GS_OK || dictionary.size == 0)
        return status;
    gs_buffer marks = {0};
    if (among->column->type.kind == GS_STRING)
        mark_texts(among, dictionary, &marks);
    else
        mark_integers(among, dictionary, &marks);
    if (marks.size > 0 && !memchr(marks.data, true, marks.size))
        spans->count = 0;
    else
        status = gs_parquet_file_mark(s->file, s->row_group, leaf, spans, gs_buffer_bytes(&marks),
                                      passes, s->fetched, s->err);
    gs_buffer_free(&marks);
    return status;
}

static gs_status narrow_by_values(const selection *s, const gs_condition *among, int leaf,
                                  gs_row_spans *spans)
{
    gs_column marks = gs_column_new("", gs_type_of(GS_BOOL)),
              values = gs_column_like(among->column);
    gs_status status = evaluate_by_dictionary(s, among, leaf, spans, &marks);
    if (status == GS_OK && spans->count > 0 && marks.rows == 0)
        status =
            gs_parquet_file_read(s->file, s->row_group, leaf, spans, &values, s->fetched, s->err);
    gs_row_spans passing = {0};
    for (size_t i = 0, row = 0; i < spans->count && status == GS_OK; i++) {
        for (gs_row_span rest = spans->items[i]; rest.first < rest.end;) {
            bool passes;
            size_t left = (size_t)(rest.end - rest.first);
            size_t run = marks.rows > 0 ? run_of_marks(&marks, row, left, &passes)
                                        : run_at(among, &values, row, left, &passes);
            if (passes)
                gs_row_spans_add(&passing, (gs_row_span){rest.first, rest.first + (int64_t)run});
            rest.first += (int64_t)run;
            row += run;
        }
    }
    gs_column_free(&marks);
    gs_column_free(&values);
    gs_row_spans_replace(spans, passing);
    return status;
}

static gs_status narrow_by_pages(const selection *s, const gs_condition *among, int leaf,
                                 gs_row_spans *spans)
{
    const gs_parquet_extent *pages;
    size_t count;
    gs_status status =
        gs_parquet_file_pages(s->file, s->row_group, leaf, &pages, &count, s->fetched, s->err);
    gs_row_spans sure = {0}, doubtful = {0};
    for (size_t page = 0, next = 0; status == GS_OK && page < count; page++) {
        gs_row_span rows = pages[page].rows;
        while (next < spans->count && spans->items[next].end <= rows.first)
            next++;
        gs_condition_result verdict = evaluate(among, &pages[page]);
        for (size_t i = next;
             verdict != GS_NONE_PASS && i < spans->count && spans->items[i].first < rows.end; i++)
            gs_row_spans_add(verdict == GS_ALL_PASS ? &sure : &doubtful,
                             (gs_row_span){GS_MAX(rows.first, spans->items[i].first),
                                           GS_MIN(rows.end, spans->items[i].end)});
    }
    if (status == GS_OK && s->evidence == BY_VALUE && among->is_narrow && doubtful.count > 0 &&
        !(s->search && gs_position_search_take(s->search, s->file, s->row_group, among)))
        status = narrow_by_values(s, among, leaf, &doubtful);
    gs_row_spans_unite(&sure, &doubtful);
    free(doubtful.items);
    gs_row_spans_replace(spans, sure);
    return status;
}

static gs_status narrow_by_column(const selection *s, const gs_condition *among,
                                  gs_row_spans *spans)
{
    int leaf = gs_parquet_file_find(s->file, among->column);
    if (leaf == GS_PARQUET_NOT_PLAIN)
        return GS_OK;
    gs_parquet_extent extent = leaf == GS_PARQUET_ABSENT
                                   ? (gs_parquet_extent){.all_null = true}
                                   : gs_parquet_file_extent(s->file, s->row_group, leaf);
    gs_condition_result verdict = evaluate(among, &extent);
    if (verdict == GS_NONE_PASS)
        spans->count = 0;
    return verdict == GS_SOME_PASS && s->evidence != BY_ROW_GROUP
               ? narrow_by_pages(s, among, leaf, spans)
               : GS_OK;
}

static gs_status narrow(const selection *s, const gs_condition *condition, gs_row_spans *spans);

static gs_status narrow_by_any(selection s, const gs_condition *any, gs_row_spans *spans)
{
    gs_status status = GS_OK;
    gs_row_spans united = {0};
    s.search = NULL;
    for (size_t i = 0; i < any->parts.count && status == GS_OK; i++) {
        gs_row_spans copy = {0};
        gs_row_spans_unite(&copy, spans);
        status = narrow(&s, &any->parts.items[i], &copy);
        gs_row_spans_unite(&united, &copy);
        free(copy.items);
    }
    gs_row_spans_replace(spans, united);
    return status;
}

static gs_status narrow(const selection *s, const gs_condition *condition, gs_row_spans *spans)
{
    if (condition->kind == GS_CONDITION_IN)
        return narrow_by_column(s, condition, spans);
    if (condition->kind == GS_CONDITION_OR)
        return narrow_by_any(*s, condition, spans);
    gs_status status = GS_OK;
    for (size_t i = 0; i < condition->parts.count && spans->count > 0 && status == GS_OK; i++)
        status = narrow(s, &condition->parts.items[i], spans);
    return status;
}

gs_status gs_condition_select_rows(gs_parquet_file *file, size_t row_group,
                                   const gs_condition *condition, gs_position_search *search,
                                   gs_row_spans *out, uint64_t *fetched, gs_error *err)
{
    *out = (gs_row_spans){0};
    gs_row_spans_add(out, (gs_row_span){0, gs_parquet_file_rows(file, row_group)});
    evidence finest = gs_parquet_file_has_index(file) ? BY_VALUE : BY_ROW_GROUP;
    gs_status status = GS_OK;
    /* One column's statistics may spare us reading another's pages or values. */
    evidence first = condition->kind == GS_CONDITION_IN ? finest : BY_ROW_GROUP;
    for (evidence next = first; next <= finest && out->count > 0 && status == GS_OK; next++)
        status = narrow(&(selection){file, row_group, next, search, fetched, err}, condition, out);
    return status;
}
