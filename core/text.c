#include "core/text.h"

#include <ctype.h>
#include <strings.h>

/* The length of the character that starts `text`, or 0 if it is not UTF-8. */
static inline size_t character_size(const uint8_t *text, size_t available)
{
    uint8_t lead = text[0];
    if (lead < 0x80)
        return 1;
    size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || size > available)
        return 0;
    /* These bounds exclude overlong forms, surrogates and what lies past U+10FFFF. */
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < size; i++, low = 0x80, high = 0xbf)
        if (text[i] < low || text[i] > high)
            return 0;
    return size;
}

static bool starts_with_ascii_word(const char *text, size_t available)
{
    uint64_t word;
    if (available < sizeof word)
        return false;
    memcpy(&word, text, sizeof word);
    return !(word & 0x8080808080808080U);
}

bool gs_text_is_utf8(gs_bytes text)
{
    for (size_t at = 0, size; at < text.size; at += size) {
        size = starts_with_ascii_word(text.data + at, text.size - at)
                   ? sizeof(uint64_t)
                   : character_size((const uint8_t *)text.data + at, text.size - at);
        if (size == 0)
            return false;
    }
    return true;
}

void gs_text_append_printable(gs_buffer *out, gs_bytes text)
{
    for (size_t at = 0; at < text.size;) {
        const uint8_t *next = (const uint8_t *)text.data + at;
        size_t size = character_size(next, text.size - at);
        bool control =
            *next < 0x20 || *next == 0x7f || (size == 2 && *next == 0xc2 && next[1] < 0xa0);
        if (size == 0 || control) {
            gs_buffer_printf(out, "\\x%02x", *next);
            at++;
        } else {
            gs_buffer_append(out, next, size);
            at += size;
        }
    }
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t width = strlen(b);
    size_t *row = gs_alloc(width + 1, sizeof *row);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = GS_MIN(replaced, GS_MIN(row[j], row[j - 1]) + 1);
        }
    }
    size_t distance = row[width];
    free(row);
    return distance;
}

const char *gs_text_nearest(const char *word, const char *const *candidates, size_t count)
{
    const char *nearest = NULL;
    size_t too_far = strlen(word) < 4 ? 2 : 3;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, candidates[i]);
        if (distance < too_far) {
            too_far = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

size_t gs_text_index(const char *text, const char *const *names, size_t count)
{
    size_t i = 0;
    while (i < count && strcmp(text, names[i]) != 0)
        i++;
    return i;
}

bool gs_text_is_word(gs_bytes text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

bool gs_text_starts_with_any_case(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

bool gs_text_ends_in(const char *text, const char *ending)
{
    size_t size = strlen(text), ending_size = strlen(ending);
    return size >= ending_size && strcasecmp(text + size - ending_size, ending) == 0;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

gs_bytes gs_text_trim(gs_bytes text)
{
    while (text.size > 0 && is_blank(text.data[0]))
        text = (gs_bytes){text.data + 1, text.size - 1};
    while (text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

bool gs_text_contains(const char *text, const char *part)
{
    return strstr(text, part);
}

bool gs_text_any(const char *text, bool (*test)(const char *text, const char *part),
                 const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (test(text, parts[i]))
            return true;
    return false;
}
