#include "ingest/json/template.h"

#include "core/number.h"
#include "core/number_short.h"
#include "core/text.h"

#include <math.h>

enum {
    MAX_INTEGER_DIGITS = 18, /* any such number is a long */
    MAX_REAL_BYTES = 40,
};

static void add_gap(gs_json_template *template, const char *start, const char *end)
{
    gs_buffer_append(&template->gaps, start, (size_t)(end - start));
    *gs_list_add(&template->gap_sizes) = (uint32_t)(end - start);
}

void gs_json_template_set(gs_json_template *template, gs_bytes record,
                          const gs_json_member *members, size_t count)
{
    gs_json_template_clear(template);
    if (count == 0 || memchr(record.data, '\\', record.size))
        return;
    const char *at = record.data;
    for (const gs_json_member *member = members; member < members + count; member++) {
        bool is_quoted = member->text[-1] == '"';
        if (member->kind == GS_JSON_TEXT && !is_quoted) {
            gs_json_template_clear(template);
            return;
        }
        add_gap(template, at, member->text - is_quoted);
        at = member->text + member->text_size + is_quoted;
    }
    add_gap(template, at, record.data + record.size);
    gs_buffer_reserve(&template->members, count * sizeof *members);
}

void gs_json_template_clear(gs_json_template *template)
{
    template->gaps.size = template->gap_sizes.count = 0;
}

void gs_json_template_free(gs_json_template *template)
{
    gs_buffer_free(&template->gaps);
    free(template->gap_sizes.items);
    gs_buffer_free(&template->members);
    gs_buffer_free(&template->number_ends);
}

GS_INLINED bool starts_with(gs_bytes text, gs_bytes start)
{
    if (start.size > text.size)
        return false;
    if (start.size > GS_MASK_BYTES)
        return memcmp(text.data, start.data, start.size) == 0;
    uint32_t unequal =
        gs_mask_of((gs_byte_vector)(gs_bytes_at(text.data) != gs_bytes_at(start.data)));
    return (unequal & ((1U << start.size) - 1)) == 0;
}

/* Sets a bit for each byte of the record that no number has. Where the next value starts then
 * follows from these bits, so the processor can read several numbers at once. */
GS_INLINED const char *mark_number_ends(gs_buffer *bits, gs_bytes record)
{
    bits->size = 0;
    char *out = gs_buffer_extend(bits, record.size / 8);
    for (size_t at = 0; at < record.size; at += GS_WIDE_MASK_BYTES) {
        uint64_t ends = ~gs_wide_mask_between(record.data + at, '-', '9');
        memcpy(out + at / 8, &ends, sizeof ends); /* buffers have slack */
    }
    return out;
}

/* How many bytes from `at` on may be a number's, as far as a short number could reach. */
GS_INLINED size_t number_size_at(const char *ends, size_t at)
{
    uint32_t word;
    memcpy(&word, ends + at / 8, sizeof word);
    return (size_t)__builtin_ctz(word >> at % 8 | 1U << (GS_MASK_BYTES + 1));
}

/* Each take_ function reads the value that starts `text`, and returns its size as written, or 0 to
 * leave it to simdjson. Whatever is wrong with the value's end shows in the gap that follows. */

GS_INLINED size_t take_string(gs_bytes text, gs_json_member *out)
{
    uint32_t foreign = 0;
    for (size_t at = 1; at < text.size; at += GS_MASK_BYTES) {
        const char *bytes = text.data + at;
        uint32_t ends = gs_mask_equal(bytes, '"') | gs_mask_equal(bytes, '\\') |
                        gs_mask_between(bytes, 0, 0x1f);
        foreign |= gs_mask_of(gs_bytes_at(bytes));
        if (!ends)
            continue;
        size_t end = at + (size_t)__builtin_ctz(ends);
        gs_bytes contents = {text.data + 1, end - 1};
        if (end >= text.size || text.data[end] != '"' || (foreign && !gs_text_is_utf8(contents)))
            return 0;
        out->kind = GS_JSON_TEXT;
        out->text = contents.data;
        out->text_size = (uint32_t)contents.size;
        return end + 1;
    }
    return 0;
}

static size_t pass_digits(gs_bytes text, size_t at)
{
    for (size_t run = GS_MASK_BYTES; run == GS_MASK_BYTES && at < text.size; at += run)
        run = (size_t)__builtin_ctz(~gs_mask_between(text.data + at, '0', '9'));
    return GS_MIN(at, text.size);
}

/* A number of too many digits to be a short one. */
static size_t take_long_number(gs_bytes text, gs_json_member *out)
{
    size_t first = text.data[0] == '-', point = pass_digits(text, first);
    if (point == first || (text.data[first] == '0' && point > first + 1))
        return 0;
    bool is_real = point < text.size && text.data[point] == '.';
    size_t size = is_real ? pass_digits(text, point + 1) : point;
    gs_number number;
    if (size == point + 1 || size - first > (is_real ? MAX_REAL_BYTES : MAX_INTEGER_DIGITS) ||
        !gs_number_scan((gs_bytes){text.data, size}, &number))
        return 0;
    out->kind = is_real ? GS_JSON_REAL : GS_JSON_INTEGER;
    if (is_real)
        out->real = copysign(gs_number_nearest(&number), -(int)first);
    else
        out->integer = (int64_t)number.digits;
    return size;
}

static size_t take_word(gs_bytes text, gs_json_member *out)
{
    char first = text.data[0];
    gs_bytes word = gs_bytes_of(first == 'n' ? "null" : first == 't' ? "true" : "false");
    out->kind = first == 'n' ? GS_JSON_NULL : GS_JSON_BOOLEAN;
    out->integer = first == 't';
    return word.size <= text.size && memcmp(text.data, word.data, word.size) == 0 ? word.size : 0;
}

GS_INLINED size_t take_number(gs_bytes text, size_t size, gs_json_member *out)
{
    gs_short_number number;
    if (!gs_short_number_scan_start(text, &number) || number.size != size)
        return take_long_number(text, out);
    if (number.fraction == 0) {
        out->kind = GS_JSON_INTEGER;
        out->integer = gs_short_number_to_int64(&number);
    } else {
        out->kind = GS_JSON_REAL;
        out->real =
            copysign(gs_short_number_to_double(&number), -(int)number.is_negative); /* for -0.0 */
    }
    return size;
}

GS_INLINED size_t take_value(gs_bytes text, size_t number_size, gs_json_member *out)
{
    if (text.size == 0)
        return 0;
    if (text.data[0] == '"')
        return take_string(text, out);
    size_t size = text.data[0] > '9' ? take_word(text, out) : take_number(text, number_size, out);
    out->text = text.data;
    out->text_size = (uint32_t)size;
    return size;
}

GS_VECTORISED bool gs_json_template_match(gs_json_template *template, gs_bytes record,
                                          const gs_json_member **members, size_t *count)
{
    if (template->gap_sizes.count == 0)
        return false;
    gs_json_member *out = (void *)template->members.data;
    const uint32_t *gap_sizes = template->gap_sizes.items;
    const char *gap = template->gaps.data;
    size_t values = template->gap_sizes.count - 1;
    const char *start = record.data, *ends = mark_number_ends(&template->number_ends, record);
    *members = out;
    *count = values;
    for (size_t i = 0;; i++) {
        size_t size = gap_sizes[i];
        if (!starts_with(record, (gs_bytes){gap, size}))
            return false;
        gap += size;
        record = (gs_bytes){record.data + size, record.size - size};
        if (i == values)
            return record.size == 0;
        size = take_value(record, number_size_at(ends, (size_t)(record.data - start)), &out[i]);
        if (size == 0)
            return false;
        record = (gs_bytes){record.data + size, record.size - size};
    }
}
