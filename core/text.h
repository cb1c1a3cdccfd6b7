/* Checking, comparing and trimming text. */
#pragma once
#include "core/buffer.h"

static inline bool gs_is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool gs_text_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The position of `text` among `names`, or `count` if it is none of them. */
size_t gs_text_index(const char *text, const char *const *names, size_t count);
#define gs_text_is_among(text, names) \
    (gs_text_index(text, names, GS_COUNT(names)) < GS_COUNT(names))

bool gs_text_contains(const char *text, const char *part);

/* Whether `text` passes a test, such as gs_text_ends_in, with any of `parts`. */
bool gs_text_any(const char *text, bool (*test)(const char *text, const char *part),
                 const char *const *parts, size_t count);

bool gs_text_is_utf8(gs_bytes text);

/* Appends `text` with control characters and bytes that are not UTF-8 written as \xNN, so that it
 * can neither break a line nor command a terminal. */
void gs_text_append_printable(gs_buffer *out, gs_bytes text);

/* The candidate that `word` is most likely a slip for, or NULL if none is near. */
const char *gs_text_nearest(const char *word, const char *const *candidates, size_t count);

/* All three without regard to the case of ASCII letters. */
bool gs_text_is_word(gs_bytes text, const char *word);
bool gs_text_starts_with_any_case(const char *text, const char *start);
bool gs_text_ends_in(const char *text, const char *ending);

/* Without the spaces and tabs at either end. */
gs_bytes gs_text_trim(gs_bytes text);
