#include "query/scan/parallel_scan.h"

#include "core/vectors.h"

#include <math.h>

enum {
    SHORT_GAP_ROWS = 16, /* cheaper to read and drop than to skip */
    BLOCK_VALUES = 32,
};

typedef enum {
    BY_ROW_GROUP,
    BY_PAGE,
    BY_VALUE,
} evidence;

typedef struct {
    gs_parquet_file *file;
    size_t row_group;
    evidence evidence;
    uint64_t *fetched;
    gs_error *err;
} selection;

/* Spans are added in order of their first rows. */
static void add_span(gs_row_spans *spans, gs_row_span span)
{
    gs_row_span *last = spans->count > 0 ? &spans->items[spans->count - 1] : NULL;
    if (span.first >= span.end)
        return;
    if (last && span.first <= last->end + SHORT_GAP_ROWS)
        last->end = GS_MAX(last->end, span.end);
    else
        *gs_list_add(spans) = span;
}

static void replace(gs_row_spans *spans, gs_row_spans with)
{
    free(spans->items);
    *spans = with;
}

static void unite(gs_row_spans *spans, const gs_row_spans *more)
{
    gs_row_spans all = {0};
    for (size_t i = 0, j = 0; i < spans->count || j < more->count;) {
        bool own_first =
            j == more->count || (i < spans->count && spans->items[i].first < more->items[j].first);
        add_span(&all, own_first ? spans->items[i++] : more->items[j++]);
    }
    replace(spans, all);
}

static bool decode(gs_kind kind, gs_bytes plain, gs_sort_key *out)
{
    union {
        int32_t int32;
        int64_t int64;
        double real;
    } value;
    *out = (gs_sort_key){.text = plain};
    if (kind == GS_STRING || plain.size != gs_type_width(gs_type_of(kind)))
        return kind == GS_STRING;
    memcpy(&value, plain.data, plain.size);
    *out = kind == GS_FLOAT64
               ? gs_sort_key_of_double(value.real)
               : (gs_sort_key){.number = plain.size == 4 ? value.int32 : value.int64};
    return kind != GS_FLOAT64 || !isnan(value.real);
}

static gs_condition_result evaluate(const gs_condition *among, const gs_parquet_extent *extent)
{
    gs_kind kind = among->column->type.kind;
    gs_key_interval values;
    if (extent->all_null || among->intervals.count == 0)
        return GS_NONE_PASS;
    if (!extent->bounded || !decode(kind, extent->least, &values.low) ||
        !decode(kind, extent->most, &values.high))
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

/* The length of the leading run of values from `low` to `high`. */
GS_VECTORISED static size_t count_between(const int64_t *values, size_t count, int64_t low,
                                          int64_t high)
{
    size_t run = 0;
    for (; run + BLOCK_VALUES <= count; run += BLOCK_VALUES) {
        size_t inside = 0;
        for (size_t i = 0; i < BLOCK_VALUES; i++)
            inside += is_between(values[run + i], low, high);
        if (inside < BLOCK_VALUES)
            break;
    }
    while (run < count && is_between(values[run], low, high))
        run++;
    return run;
}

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

/* How many values in a row pass or fail as the first does. Sorted codes come in long runs. */
static size_t run_of_longs(const gs_condition *among, const int64_t *values, size_t count,
                           bool *passes)
{
    size_t at = gs_condition_seek(among, (gs_sort_key){.number = values[0]});
    const gs_key_interval *intervals = among->intervals.items;
    int64_t low = at > 0 ? intervals[at - 1].high.number + 1 : INT64_MIN, high = INT64_MAX;
    *passes = at < among->intervals.count && intervals[at].low.number <= values[0];
    if (*passes) {
        low = intervals[at].low.number;
        high = intervals[at].high.number;
    } else if (at < among->intervals.count) {
        high = intervals[at].low.number - 1;
    }
    return count_between(values, count, low, high);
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
                add_span(&passing, (gs_row_span){rest.first, rest.first + (int64_t)run});
            rest.first += (int64_t)run;
            row += run;
        }
    }
    gs_column_free(&marks);
    gs_column_free(&values);
    replace(spans, passing);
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
            add_span(verdict == GS_ALL_PASS ? &sure : &doubtful,
                     (gs_row_span){GS_MAX(rows.first, spans->items[i].first),
                                   GS_MIN(rows.end, spans->items[i].end)});
    }
    if (status == GS_OK && s->evidence == BY_VALUE && among->is_narrow && doubtful.count > 0)
        status = narrow_by_values(s, among, leaf, &doubtful);
    unite(&sure, &doubtful);
    free(doubtful.items);
    replace(spans, sure);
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

static gs_status narrow(const selection *s, const gs_condition *condition, gs_row_spans *spans)
{
    if (condition->kind == GS_CONDITION_IN)
        return narrow_by_column(s, condition, spans);
    gs_status status = GS_OK;
    gs_row_spans united = {0};
    for (size_t i = 0; i < condition->parts.count && spans->count > 0 && status == GS_OK; i++) {
        gs_row_spans copy = {0};
        if (condition->kind == GS_CONDITION_OR)
            unite(&copy, spans);
        status = narrow(s, &condition->parts.items[i],
                        condition->kind == GS_CONDITION_OR ? &copy : spans);
        unite(&united, &copy);
        free(copy.items);
    }
    if (condition->kind == GS_CONDITION_OR)
        replace(spans, united);
    return status;
}

gs_status gs_condition_select_rows(gs_parquet_file *file, size_t row_group,
                                   const gs_condition *condition, gs_row_spans *out,
                                   uint64_t *fetched, gs_error *err)
{
    *out = (gs_row_spans){0};
    add_span(out, (gs_row_span){0, gs_parquet_file_rows(file, row_group)});
    evidence finest = gs_parquet_file_has_index(file) ? BY_VALUE : BY_ROW_GROUP;
    gs_status status = GS_OK;
    /* One column's statistics may spare us reading another's pages or values. */
    evidence first = condition->kind == GS_CONDITION_IN ? finest : BY_ROW_GROUP;
    for (evidence next = first; next <= finest && out->count > 0 && status == GS_OK; next++)
        status = narrow(&(selection){file, row_group, next, fetched, err}, condition, out);
    return status;
}
