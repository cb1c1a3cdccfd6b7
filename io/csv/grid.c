/* As simdjson does for JSON, this finds the delimiters of 64 bytes at a time by arithmetic on
 * masks, and only then copies the fields, column by column. It takes half the time of
 * gs_csv_split and a copy of each record's fields. */
#include "io/csv/grid.h"

#include "core/byte_mask.h"
#include "core/text.h"

enum {
    MAX_BYTES = 16 << 10, /* the text and its starts stay in the first-level cache */
    SHORT_BYTES = 16,
    UNROLLED_STARTS = 8,
};

/* The roles of 64 bytes. A delimiter is a separator or a line feed, outside quotes. */
typedef struct {
    uint64_t delimiters, blanks, returns, closing_quotes;
    uint64_t quoted; /* from an opening quote up to the closing one */
    uint64_t irregular;
} roles;

/* Bit i is the parity of the bits up to i. */
GS_INLINED uint64_t running_parity(uint64_t bits)
{
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < GS_WIDE_MASK_BYTES; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* The bytes that follow those of `mask`, given the same mask of the 64 bytes before. */
GS_INLINED uint64_t after(uint64_t mask, uint64_t before)
{
    return mask << 1U | before >> 63U;
}

GS_INLINED roles classify(const char *text, char separator, const roles *before)
{
    uint64_t feeds = gs_wide_mask_equal(text, '\n'), quotes = gs_wide_mask_equal(text, '"');
    roles is = {.returns = gs_wide_mask_equal(text, '\r'), .quoted = -(before->quoted >> 63U)};
    if (quotes)
        is.quoted ^= running_parity(quotes);
    is.closing_quotes = quotes & ~is.quoted;
    is.delimiters = (gs_wide_mask_equal(text, separator) | feeds) & ~is.quoted;
    uint64_t ends = is.delimiters | is.returns, starts = after(is.delimiters, before->delimiters);
    is.blanks = gs_wide_mask_between(text, 0, ' ') & ~ends;
    is.irregular = (starts & is.blanks) | (ends & after(is.blanks, before->blanks)) |
                   (quotes & is.quoted & ~starts) |
                   (after(is.closing_quotes, before->closing_quotes) & ~ends) |
                   (after(is.returns, before->returns) & ~feeds) |
                   (is.quoted & (feeds | is.returns));
    return is;
}

/* Writes a fixed number at a time, some of them in vain, since that spares unpredictable branches.
 */
GS_INLINED uint16_t *add_starts(uint16_t *out, uint64_t delimiters, size_t offset)
{
    uint16_t *end = out + __builtin_popcountll(delimiters);
    do {
#pragma GCC unroll 8
        for (size_t i = 0; i < UNROLLED_STARTS; i++, delimiters &= delimiters - 1)
            *out++ = (uint16_t)(offset + 1 + __builtin_ctzll(delimiters | UINT64_C(1) << 63U));
    } while (out < end);
    return end;
}

/* Returns how many fields end before the first irregular byte. */
GS_VECTORISED static size_t find_fields(gs_bytes text, char separator, gs_csv_grid *grid,
                                        bool *is_ascii)
{
    uint16_t *next = grid->starts + 1;
    roles is = {.delimiters = UINT64_C(1) << 63U};
    gs_byte_vector all_bits = {0};
    size_t at = 0;
    for (; at < text.size && !is.irregular; at += GS_WIDE_MASK_BYTES) {
        const char *bytes = text.data + at;
        all_bits |= gs_bytes_at(bytes) | gs_bytes_at(bytes + 16) | gs_bytes_at(bytes + 32) |
                    gs_bytes_at(bytes + 48);
        is = classify(bytes, separator, &is);
        is.irregular |= ~gs_mask_first(text.size - at);
        next = add_starts(next, is.delimiters & (is.irregular - 1) & ~is.irregular, at);
    }
    grid->scanned = at;
    *is_ascii = gs_mask_of(all_bits) == 0;
    return (size_t)(next - grid->starts - 1);
}

/* Whether the row's fields are those of one line. */
static bool is_line(const gs_csv_grid *grid, size_t row)
{
    const uint16_t *starts = grid->starts + row * grid->width;
    for (size_t i = 1; i < grid->width; i++)
        if (grid->text[starts[i] - 1] == '\n')
            return false;
    return grid->text[starts[grid->width] - 1] == '\n';
}

static bool may_be_empty(const char *line, char separator)
{
    while (*line == separator || *line == '"')
        line++;
    return *line == '\n' || *line == '\r';
}

void gs_csv_grid_split(gs_bytes text, char separator, size_t width, gs_csv_grid *out)
{
    if (!out->starts)
        out->starts = gs_resize(NULL, 1 + MAX_BYTES + UNROLLED_STARTS, sizeof *out->starts);
    gs_csv_grid grid = {text.data, width, .starts = out->starts};
    grid.starts[0] = 0;
    text.size = GS_MIN(text.size, (size_t)MAX_BYTES);
    bool is_ascii;
    size_t most = find_fields(text, separator, &grid, &is_ascii) / width, rows = 0;
    while (rows < most && is_line(&grid, rows) &&
           !may_be_empty(text.data + gs_csv_grid_size(&grid, rows), separator))
        rows++;
    if (is_ascii || gs_text_is_utf8((gs_bytes){text.data, gs_csv_grid_size(&grid, rows)}))
        grid.rows = rows;
    *out = grid;
}

GS_VECTORISED static void append_column(gs_csv_grid grid, size_t index, size_t expected,
                                        gs_column *column)
{
    const uint16_t *first = grid.starts + index, *last = first + (grid.rows - 1) * grid.width;
    if (column->values.capacity - column->values.size < gs_csv_grid_size(&grid, grid.rows)) {
        size_t most_bytes = 0;
        for (const uint16_t *start = first; start <= last; start += grid.width)
            most_bytes += (size_t)(start[1] - start[0] - 1);
        gs_buffer_reserve(&column->values, expected * most_bytes);
    }
    gs_buffer_reserve(&column->offsets, expected * grid.rows * sizeof(int32_t));

    int32_t *offsets = gs_buffer_extend(&column->offsets, grid.rows * sizeof *offsets);
    char *values = column->values.data;
    size_t used = column->values.size;
    bool ends_line = index + 1 == grid.width;
    for (const uint16_t *start = first; start <= last; start += grid.width) {
        const char *field = grid.text + start[0];
        size_t size = (size_t)(start[1] - start[0] - 1);
        if (ends_line && grid.text[start[1] - 2] == '\r')
            size--;
        if (*field == '"') {
            field++;
            size -= 2;
        }
        /* Both buffers have slack, so a short value moves as one block. */
        if (size <= SHORT_BYTES)
            memcpy(values + used, field, SHORT_BYTES);
        else if (size <= GS_BUFFER_SLACK / 2)
            memcpy(values + used, field, GS_BUFFER_SLACK / 2);
        else
            memcpy(values + used, field, size);
        used += size;
        *offsets++ = (int32_t)used;
    }
    column->values.size = used;
    column->rows += grid.rows;
}

void gs_csv_grid_append(const gs_csv_grid *grid, size_t expected, gs_batch *out)
{
    for (size_t i = 0; grid->rows > 0 && i < grid->width; i++)
        append_column(*grid, i, out->rows == 0 ? expected : 1, &out->columns.items[i]);
    out->rows += grid->rows;
}
