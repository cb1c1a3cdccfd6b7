/* Finding the user's fields among the columns, and keeping their names apart from ours. */
#pragma once
#include "core/batch.h"

typedef struct {
    gs_column *column; /* NULL if there is no such field */
    gs_columns *siblings;
    const gs_column *parents[GS_MAX_NESTING]; /* the structs that it lies in */
    size_t depth;
} gs_field;

/* `path` is a name, or names joined by dots that lead into structs. */
gs_field gs_field_find(gs_columns *columns, const char *path);

/* The same, and the path may also lead into the structs that arrays and maps hold. Such a field has
 * a row for each item, so it must not be copied or taken. */
gs_field gs_field_find_in_items(gs_columns *columns, const char *path);

/* A member that was found in JSON text is named as in "longitude=position.lon": by its role, which
 * searches see, and then by its path. */
#define GS_FOUND_AT '='
const char *gs_name_shown(const gs_column *column);

/* The whole path of a field that exists. The caller frees it. */
char *gs_field_path_of(const gs_field *field);

/* Finds the first of `names`, which ends with NULL, disregarding case, spaces and punctuation: at
 * the top, or else in a struct. If two fields match equally well, `*tie` is the other. */
gs_field gs_field_find_usual(gs_columns *columns, const char *const *names, gs_field *tie);

/* The place of `name` among `names`, compared in that way; SIZE_MAX if it has none. */
size_t gs_name_rank(const char *name, const char *const *names);

/* The field's values as a column of its own, null wherever one of its structs is. If there is no
 * such field, `rows` nulls called `name`. */
gs_column gs_field_copy(const gs_field *field, const char *name, size_t rows);
/* The same, but a field at the top is moved out of its batch. A struct keeps its member. */
gs_column gs_field_take(const gs_field *field, const char *name, size_t rows);
gs_column gs_field_take_as(gs_batch *rows, const char *path, const char *new_name);

/* Says that `setting` names no field, and which there are. */
gs_status gs_field_fail_unknown(const gs_columns *columns, const char *setting, const char *path,
                                gs_error *err);

/* Appends the names, as many as suit a message. */
void gs_names_append(gs_buffer *out, const gs_columns *columns);

/* Gives "_input" to every name after the first `ours` that is empty, `reserved` (which may be NULL)
 * or, without regard to case, the same as an earlier one. Inside structs too. */
void gs_names_separate(gs_columns *columns, size_t ours, const gs_strings *reserved);
