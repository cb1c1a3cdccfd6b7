/* The condition by which a scan is pruned: AND and OR over intervals of columns' values. A
 * condition may let through rows that the query then drops, and never the reverse. */
#pragma once
#include "table/data_file.h"

/* A value of any type that prunes, ordered by its number and then by its text. */
typedef struct {
    int64_t number;
    gs_bytes text; /* borrowed */
} gs_sort_key;

#define GS_LOWEST_KEY ((gs_sort_key){.number = INT64_MIN})
#define GS_HIGHEST_KEY ((gs_sort_key){.number = INT64_MAX})

gs_sort_key gs_sort_key_of_double(double value);

typedef struct {
    gs_sort_key low, high; /* both included */
} gs_key_interval;

typedef enum {
    GS_CONDITION_TRUE,
    GS_CONDITION_IN,
    GS_CONDITION_AND,
    GS_CONDITION_OR,
} gs_condition_kind;

/* Zeroed, it lets every row through. */
typedef struct gs_condition {
    gs_condition_kind kind;
    GS_LIST(struct gs_condition) parts;

    /* For GS_CONDITION_IN, which a null never matches. */
    const gs_column *column;
    GS_LIST(gs_key_interval) intervals;
    bool is_narrow; /* few rows pass, so it pays to read the column before the others */
} gs_condition;

/* Takes `first` and `second`. `kind` is GS_CONDITION_AND or GS_CONDITION_OR. */
gs_condition gs_condition_join(gs_condition_kind kind, gs_condition first, gs_condition second);
void gs_condition_free(gs_condition *condition);

/* Sorts and merges intervals, as the calls below need. */
void gs_condition_normalise(gs_condition *condition);

typedef enum {
    GS_NONE_PASS,
    GS_SOME_PASS,
    GS_ALL_PASS,
} gs_condition_result;

/* How many of the values in that interval pass a GS_CONDITION_IN. */
gs_condition_result gs_condition_evaluate(const gs_condition *among, gs_key_interval values);

/* The number of the first interval that does not end before `key`. */
size_t gs_condition_seek(const gs_condition *among, gs_sort_key key);

/* Whether a condition may hold, given a test of whether each GS_CONDITION_IN in it may. */
typedef bool gs_condition_test(const void *context, const gs_condition *among);
bool gs_condition_may_hold(const gs_condition *condition, gs_condition_test *test,
                           const void *context);

/* The interval of a column's values in a file, by its statistics. */
gs_key_interval gs_file_values(const gs_data_file *file, const gs_column *column);

/* False if the file's statistics show that none of its rows passes. */
bool gs_condition_may_match(const gs_condition *condition, const gs_data_file *file);
