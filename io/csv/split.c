#include "io/csv/split.h"

#include "core/batch.h"

#include <endian.h>

#define EACH_BYTE UINT64_C(0x0101010101010101)

typedef struct {
    const char *at, *end;
    char separator;
    uint64_t all_bits; /* of every byte in the fields, and of a few after them */
    int64_t line_breaks;
} cursor;

static inline bool is_padding(const cursor *scan, char character)
{
    return (character == ' ' || character == '\t') && character != scan->separator;
}

static inline void skip_padding(cursor *scan)
{
    while (scan->at < scan->end && is_padding(scan, *scan->at))
        scan->at++;
}

static inline bool ends_field(const cursor *scan, char character)
{
    return character == scan->separator || character == '\n' || character == '\r';
}

/* The lowest bit set, if any, lies in the lowest byte of `word` that is `wanted`. */
static inline uint64_t first_of(uint64_t word, char wanted)
{
    word ^= EACH_BYTE * (uint8_t)wanted;
    return (word - EACH_BYTE) & ~word & EACH_BYTE * 0x80;
}

static inline gs_csv_field take_plain(cursor *scan)
{
    const char *start = scan->at, *at = start;
    for (uint64_t word; scan->end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        scan->all_bits |= word;
        uint64_t ends =
            first_of(word, scan->separator) | first_of(word, '\n') | first_of(word, '\r');
        if (ends) {
            at += __builtin_ctzll(ends) / 8;
            break;
        }
    }
    for (; at < scan->end && !ends_field(scan, *at); at++)
        scan->all_bits |= (uint8_t)*at;
    scan->at = at;
    while (at > start && is_padding(scan, at[-1]))
        at--;
    return (gs_csv_field){.text = {start, (size_t)(at - start)}};
}

static gs_csv_outcome take_quoted(cursor *scan, gs_csv_field *out)
{
    const char *start = scan->at + 1, *at = start;
    *out = (gs_csv_field){0};
    for (;; at++) {
        if (at == scan->end)
            return GS_CSV_UNFINISHED;
        scan->all_bits |= (uint8_t)*at;
        scan->line_breaks += *at == '\r' || (*at == '\n' && at[-1] != '\r');
        if (*at != '"')
            continue;
        if (at + 1 == scan->end || at[1] != '"')
            break;
        out->has_doubled_quotes = true;
        at++;
    }
    out->text = (gs_bytes){start, (size_t)(at - start)};
    scan->at = at + 1;
    skip_padding(scan);
    return scan->at == scan->end || ends_field(scan, *scan->at) ? GS_CSV_WHOLE : GS_CSV_BAD_QUOTE;
}

gs_csv_outcome gs_csv_split(gs_bytes text, char separator, unsigned flags, gs_csv_record *out)
{
    cursor scan = {.at = text.data, .end = text.data + text.size, .separator = separator};
    bool at_end = flags & GS_CSV_AT_END;
    out->fields.count = out->filled = 0;
    for (size_t count = 1;; count++, scan.at++) {
        gs_csv_field field;
        skip_padding(&scan);
        if (scan.at < scan.end && *scan.at == '"' && !(flags & GS_CSV_PLAIN_QUOTES)) {
            gs_csv_outcome outcome = take_quoted(&scan, &field);
            if (outcome != GS_CSV_WHOLE)
                return at_end ? GS_CSV_BAD_QUOTE : outcome;
        } else {
            field = take_plain(&scan);
        }
        if (count <= GS_MAX_COLUMNS + 1)
            *gs_list_add(&out->fields) = field;
        if (field.text.size > 0)
            out->filled = count;
        if (scan.at == scan.end || *scan.at != separator)
            break;
    }
    out->text = (gs_bytes){text.data, (size_t)(scan.at - text.data)};
    scan.at += scan.at < scan.end && *scan.at == '\r';
    if (scan.at == scan.end && !at_end)
        return GS_CSV_UNFINISHED;
    scan.at += scan.at < scan.end && *scan.at == '\n';
    out->size = (size_t)(scan.at - text.data);
    out->lines = scan.line_breaks + 1;
    out->is_ascii = !(scan.all_bits & EACH_BYTE * 0x80);
    return GS_CSV_WHOLE;
}

void gs_csv_append_field(gs_buffer *out, gs_csv_field field)
{
    if (!field.has_doubled_quotes) {
        gs_buffer_append(out, field.text.data, field.text.size);
        return;
    }
    for (size_t i = 0; i < field.text.size; i += 1 + (field.text.data[i] == '"'))
        gs_buffer_append(out, &field.text.data[i], 1);
}
