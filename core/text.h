/* Checking, comparing and trimming text. */
#pragma once
#include "core/buffer.h"

bool gs_text_is_utf8(gs_bytes text);

/* Appends `text` with control characters and bytes that are not UTF-8 written as \xNN, so that it
 * can neither break a line nor command a terminal. */
void gs_text_append_printable(gs_buffer *out, gs_bytes text);

/* The candidate that `word` is most likely a slip for, or NULL if none is near. */
const char *gs_text_nearest(const char *word, const char *const *candidates, size_t count);

/* Both without regard to the case of ASCII letters. */
bool gs_text_is_word(gs_bytes text, const char *word);
bool gs_text_ends_in(const char *text, const char *ending);

/* Without the spaces and tabs at either end. */
gs_bytes gs_text_trim(gs_bytes text);
