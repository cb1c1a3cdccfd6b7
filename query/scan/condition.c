#include "query/scan/condition.h"

gs_sort_key gs_sort_key_of_double(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (gs_sort_key){.number = bits < 0 ? INT64_MIN - bits : bits};
}

static int compare_keys(gs_sort_key a, gs_sort_key b)
{
    if (a.number != b.number)
        return a.number < b.number ? -1 : 1;
    return a.text.size + b.text.size == 0 ? 0 : gs_bytes_compare(a.text, b.text);
}

gs_condition gs_condition_join(gs_condition_kind kind, gs_condition first, gs_condition second)
{
    if (first.kind == GS_CONDITION_TRUE || second.kind == GS_CONDITION_TRUE) {
        gs_condition other = first.kind == GS_CONDITION_TRUE ? second : first;
        if (kind == GS_CONDITION_OR)
            gs_condition_free(&other);
        return other;
    }
    if (kind == GS_CONDITION_OR && first.kind == GS_CONDITION_IN && first.column == second.column) {
        for (size_t i = 0; i < second.intervals.count; i++)
            *gs_list_add(&first.intervals) = second.intervals.items[i];
        first.is_narrow &= second.is_narrow;
        gs_condition_free(&second);
        return first;
    }
    gs_condition joined = first;
    if (first.kind != kind) {
        joined = (gs_condition){.kind = kind};
        *gs_list_add(&joined.parts) = first;
    }
    *gs_list_add(&joined.parts) = second;
    return joined;
}

void gs_condition_free(gs_condition *condition)
{
    gs_list_free(&condition->parts, gs_condition_free);
    free(condition->intervals.items);
    *condition = (gs_condition){0};
}

static int compare_starts(const void *a, const void *b)
{
    return compare_keys(((const gs_key_interval *)a)->low, ((const gs_key_interval *)b)->low);
}

void gs_condition_normalise(gs_condition *condition)
{
    for (size_t i = 0; i < condition->parts.count; i++)
        gs_condition_normalise(&condition->parts.items[i]);
    gs_key_interval *intervals = condition->intervals.items;
    size_t count = condition->intervals.count, sorted = 1, kept = 0;
    while (sorted < count && compare_starts(&intervals[sorted - 1], &intervals[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        qsort(intervals, count, sizeof *intervals, compare_starts);
    for (size_t i = 0; i < count; i++) {
        if (compare_keys(intervals[i].low, intervals[i].high) > 0)
            continue;
        if (kept == 0 || compare_keys(intervals[i].low, intervals[kept - 1].high) > 0)
            intervals[kept++] = intervals[i];
        else if (compare_keys(intervals[i].high, intervals[kept - 1].high) > 0)
            intervals[kept - 1].high = intervals[i].high;
    }
    condition->intervals.count = kept;
}

size_t gs_condition_seek(const gs_condition *among, gs_sort_key key)
{
    size_t low = 0, high = among->intervals.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_keys(among->intervals.items[middle].high, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

gs_condition_result gs_condition_evaluate(const gs_condition *among, gs_key_interval values)
{
    size_t at = gs_condition_seek(among, values.low);
    if (at == among->intervals.count)
        return GS_NONE_PASS;
    gs_key_interval nearest = among->intervals.items[at];
    if (compare_keys(nearest.low, values.high) > 0)
        return GS_NONE_PASS;
    return compare_keys(nearest.low, values.low) <= 0 &&
                   compare_keys(nearest.high, values.high) >= 0
               ? GS_ALL_PASS
               : GS_SOME_PASS;
}

gs_key_interval gs_file_values(const gs_data_file *file, const gs_column *column)
{
    int64_t integers[2];
    double reals[2];
    gs_bytes texts[2];
    if (column->type.kind == GS_STRING) {
        if (gs_data_file_bytes_bounds(file, column->field_id, texts))
            return (gs_key_interval){{.text = texts[0]}, {.text = texts[1]}};
    } else if (column->type.kind == GS_FLOAT64) {
        if (gs_data_file_real_bounds(file, column->field_id, reals))
            return (gs_key_interval){gs_sort_key_of_double(reals[0]),
                                     gs_sort_key_of_double(reals[1])};
    } else if (gs_data_file_integer_bounds(file, column->field_id, integers)) {
        return (gs_key_interval){{.number = integers[0]}, {.number = integers[1]}};
    }
    return (gs_key_interval){GS_LOWEST_KEY, GS_HIGHEST_KEY};
}

bool gs_condition_may_hold(const gs_condition *condition, gs_condition_test *test,
                           const void *context)
{
    if (condition->kind == GS_CONDITION_IN)
        return test(context, condition);
    bool needs_all = condition->kind != GS_CONDITION_OR;
    for (size_t i = 0; i < condition->parts.count; i++)
        if (gs_condition_may_hold(&condition->parts.items[i], test, context) != needs_all)
            return !needs_all;
    return needs_all;
}

static bool file_may_pass(const void *file, const gs_condition *among)
{
    return gs_data_file_null_count(file, among->column->field_id) < gs_data_file_rows(file) &&
           gs_condition_evaluate(among, gs_file_values(file, among->column)) != GS_NONE_PASS;
}

bool gs_condition_may_match(const gs_condition *condition, const gs_data_file *file)
{
    return gs_condition_may_hold(condition, file_may_pass, file);
}
