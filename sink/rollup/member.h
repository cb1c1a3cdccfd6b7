/* A field of the events that a rollup names: a column, or a member of a struct or of JSON text. */
#pragma once
#include "core/batch.h"
#include "ingest/json/members.h"

/* Zeroed, it is a field that the events lack. */
typedef struct {
    gs_strings path;    /* the column, and then the members of structs */
    gs_strings in_json; /* the members within the text that `path` ends at, if any */
    gs_type type;       /* a string for a member of JSON text */
} gs_member;

/* A dot in `name` leads to a member, unless a column has the dot in its own name. */
gs_member gs_member_find(const gs_schema *events, const char *name);
void gs_member_free(gs_member *member);

static inline bool gs_member_is_nested(const gs_member *member)
{
    return member->path.count + member->in_json.count > 1;
}

/* Both give a value for each of `events`, and return whether any row has the member, null or not.
 * `out` is an empty column of the member's type. A number is NaN where there is none. */
bool gs_member_read(const gs_member *member, const gs_batch *events, gs_json_parser *parser,
                    gs_column *out);
bool gs_member_read_numbers(const gs_member *member, const gs_batch *events, gs_json_parser *parser,
                            double *out);
