/* Splits a JSON object that differs from the last one only in its values, as the records of one
 * producer mostly do. simdjson has checked the keys and the punctuation of that one, so here they
 * are only compared. For records of eight fields, that takes half of simdjson's time. */
#pragma once
#include "core/buffer.h"
#include "ingest/json/members.h"

/* Matches nothing when zeroed. */
typedef struct {
    gs_buffer gaps; /* the text before each value, and after the last */
    GS_LIST(uint32_t) gap_sizes;
    gs_buffer members, number_ends; /* of the last match */
} gs_json_template;

/* `members` are those of the valid object `record`. The template matches nothing if there are none,
 * or if a value is nested or a string has an escape. */
void gs_json_template_set(gs_json_template *template, gs_bytes record,
                          const gs_json_member *members, size_t count);
void gs_json_template_clear(gs_json_template *template);
void gs_json_template_free(gs_json_template *template);

/* Gives what gs_json_parse_members would, except for the keys. False leaves the record to that.
 * `record` must end its gs_buffer. */
bool gs_json_template_match(gs_json_template *template, gs_bytes record,
                            const gs_json_member **members, size_t *count);
