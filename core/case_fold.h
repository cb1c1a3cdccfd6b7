/* Comparing names without regard to the case of any script's letters. */
#pragma once
#include "core/buffer.h"

/* Appends a form of `name` that is equal for all names that Java's toLowerCase or equalsIgnoreCase
 * takes as equal. A byte that is not UTF-8 becomes U+FFFD. */
void gs_append_folded(gs_buffer *out, gs_bytes name);

/* The same, without spaces, punctuation and invisible characters. */
void gs_append_folded_letters(gs_buffer *out, gs_bytes name);
