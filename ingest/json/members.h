/* Splits a JSON object into its members, through simdjson, and checks all of it. */
#pragma once
#include "core/status.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    GS_JSON_NULL,
    GS_JSON_BOOLEAN,
    GS_JSON_INTEGER,
    GS_JSON_REAL,
    GS_JSON_TEXT, /* a string, an object, an array, or a number too large for the two above */
} gs_json_kind;

typedef struct {
    const char *key, *text; /* strings are unescaped; anything else is as written */
    uint32_t key_size, text_size;
    gs_json_kind kind;
    union {
        int64_t integer; /* also of a boolean */
        double real;
    };
} gs_json_member;

typedef struct gs_json_parser gs_json_parser;

enum {
    GS_JSON_PADDING = 64
};

gs_json_parser *gs_json_parser_new(size_t max_members, size_t max_depth);
void gs_json_parser_free(gs_json_parser *parser);

/* GS_JSON_PADDING bytes past the text must be readable. The members last until the next call. */
gs_status gs_json_parse_members(gs_json_parser *parser, const char *text, size_t size,
                                const gs_json_member **members, size_t *count, gs_error *err);
