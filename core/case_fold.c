#include "core/case_fold.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

enum {
    COMBINING_DOT_ABOVE = 0x307, /* Java lowers U+0130 to "i" and this, where ICU gives "i" */
};

/* `dropped` is a mask of Unicode's general categories. */
static void append_folded(gs_buffer *out, gs_bytes name, uint32_t dropped)
{
    const uint8_t *bytes = (const uint8_t *)name.data;
    for (size_t at = 0; at < name.size;) {
        UChar32 letter;
        U8_NEXT_OR_FFFD(bytes, at, name.size, letter); /* NOLINT(bugprone-inc-dec-in-conditions) */
        if (letter == COMBINING_DOT_ABOVE || U_GET_GC_MASK(letter) & dropped)
            continue;
        uint8_t encoded[U8_MAX_LENGTH];
        size_t size = 0;
        U8_APPEND_UNSAFE(encoded, size, u_tolower(u_toupper(letter)));
        gs_buffer_append(out, encoded, size);
    }
}

void gs_append_folded(gs_buffer *out, gs_bytes name)
{
    append_folded(out, name, 0);
}

void gs_append_folded_letters(gs_buffer *out, gs_bytes name)
{
    append_folded(out, name, U_GC_Z_MASK | U_GC_P_MASK | U_GC_CC_MASK | U_GC_CF_MASK);
}
