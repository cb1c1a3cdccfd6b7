/* Text as the words that are indexed and looked for. A word is a run of letters or a run of digits,
 * so that "Sentinel-1", "sentinel1" and "SENTINEL-1B" all start with the same two. It has no letter
 * case or Latin accents, and is stemmed as English or Russian. Chinese and Japanese are not written
 * with spaces, so each character is a word, and a run of them is looked for as a phrase. */
#pragma once
#include "core/buffer.h"

/* For one thread at a time. */
typedef struct gs_words gs_words;

gs_words *gs_words_new(void);
void gs_words_free(gs_words *words);

/* Appends each word of UTF-8 `text` after a space and `prefix`. URLs are passed over: they are not
 * to be found by those who may not see them. */
void gs_words_append(gs_words *words, gs_bytes text, const char *prefix, gs_buffer *out);

/* The same with no prefix, and with each word whole. */
void gs_words_append_unstemmed(gs_words *words, gs_bytes text, gs_buffer *out);

/* Appends `text` with its letter case and compatibility forms folded. */
void gs_words_fold(gs_bytes text, gs_buffer *out);

/* The longest start of UTF-8 `text` that has at most so many bytes and ends with a whole character.
 */
gs_bytes gs_utf8_start(gs_bytes text, size_t max_bytes);

static inline bool gs_holds_link(gs_bytes text)
{
    return text.size > 0 && memmem(text.data, text.size, "://", 3);
}
