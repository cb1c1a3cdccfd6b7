/* The members of one JSON object at a time, to be looked up by name. */
#pragma once
#include "core/batch.h"
#include "ingest/json/members.h"

/* Empty when zeroed. */
typedef struct {
    gs_json_parser *parser;
    const gs_json_member *members;
    size_t count;
} gs_json_object;

/* `text` lies in a gs_buffer or in another object, so that the parser can read past its end. On
 * failure the object has no members. */
gs_status gs_json_object_parse(gs_json_object *object, gs_bytes text, gs_error *err);
void gs_json_object_free(gs_json_object *object);

/* NULL if there is none. */
const gs_json_member *gs_json_object_find(const gs_json_object *object, const char *key);

/* As in gs_json_member, and with no `data` if the member is absent or null. */
gs_bytes gs_json_object_text(const gs_json_object *object, const char *key);

/* 0 unless the member is an integer. */
int64_t gs_json_object_integer(const gs_json_object *object, const char *key);
