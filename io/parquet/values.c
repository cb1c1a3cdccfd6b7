#include "io/parquet/values.h"

#include "io/parquet/snappy.h"

enum {
    GROUP = 8, /* bit-packed values come in eights */
    MAX_CODE_BITS = 32,
    MAX_BITS_IN_FOURS = 14, /* one word holds four such codes */
};

/* A place in Parquet's mix of run lengths and bit-packing. */
typedef struct {
    gs_bytes rest, entries;
    size_t bits;
    const char *run; /* its packed codes, or its one code */
    size_t bit, step, left;
} code_reader;

static inline bool start_run(code_reader *codes)
{
    size_t head;
    if (!gs_parquet_take_varint(&codes->rest, &head))
        return false;
    bool is_packed = head & 1U;
    size_t size = is_packed ? head / 2 * codes->bits : (codes->bits + 7) / 8;
    if (size > codes->rest.size)
        return false;
    codes->run = codes->rest.data;
    codes->rest = (gs_bytes){codes->run + size, codes->rest.size - size};
    codes->bit = 0;
    codes->step = is_packed ? codes->bits : 0;
    codes->left = head / 2 * (is_packed ? GROUP : 1);
    return true;
}

/* At least 57 bits from that one on. */
static inline uint64_t word_at(const char *packed, size_t bit)
{
    uint64_t word;
    memcpy(&word, packed + bit / 8, sizeof word);
    return word >> bit % 8;
}

/* Here and below, `width` is a constant once inlined. These are the next codes of one run. */
static inline __attribute__((always_inline)) bool look_up_run(code_reader codes, size_t count,
                                                              size_t width, char *restrict out)
{
    size_t entry_count = codes.entries.size / width, mask = (UINT64_C(1) << codes.bits) - 1;
    size_t distinct = codes.step > 0 ? count : GS_MIN(count, 1), done = 0;
    uint64_t value = 0;
    for (; codes.bits <= MAX_BITS_IN_FOURS && done + 4 <= distinct; done += 4) {
        uint64_t word = word_at(codes.run, codes.bit + done * codes.step);
#pragma GCC unroll 4
        for (size_t i = done; i < done + 4; i++, word >>= codes.step) {
            if ((word & mask) >= entry_count)
                return false;
            memcpy(out + i * width, codes.entries.data + (word & mask) * width, width);
        }
    }
    for (; done < distinct; done++) {
        size_t code = word_at(codes.run, codes.bit + done * codes.step) & mask;
        if (code >= entry_count)
            return false;
        memcpy(&value, codes.entries.data + code * width, width);
        memcpy(out + done * width, &value, width);
    }
    for (; done < count; done++)
        memcpy(out + done * width, &value, width);
    return true;
}

/* With no `out`, the codes are only passed over. */
static inline __attribute__((always_inline)) bool look_up(code_reader *codes, size_t count,
                                                          size_t width, char *out)
{
    for (size_t done = 0, taken; done < count; done += taken) {
        if (codes->left == 0 && !start_run(codes))
            return false;
        taken = GS_MIN(count - done, codes->left);
        if (out && !look_up_run(*codes, taken, width, out + done * width))
            return false;
        codes->bit += taken * codes->step;
        codes->left -= taken;
    }
    return true;
}

/* `*present` stays NULL if every row has a value. */
static bool read_definitions(gs_bytes definitions, size_t rows, char **present)
{
    code_reader levels = {definitions, {"\0\1", 2}, .bits = 1};
    if (!start_run(&levels))
        return false;
    if (levels.step == 0 && levels.left >= rows && *levels.run == 1)
        return true;
    *present = gs_resize(NULL, rows, 1);
    return look_up(&levels, rows, 1, *present);
}

static size_t count_values(const char *present, size_t first, size_t end)
{
    size_t count = present ? 0 : end - first;
    for (size_t row = first; present && row < end; row++)
        count += (size_t)present[row];
    return count;
}

static bool take_values(code_reader *values, size_t count, size_t width, char *out)
{
    if (values->entries.data)
        return width == 8   ? look_up(values, count, 8, out)
               : width == 4 ? look_up(values, count, 4, out)
                            : look_up(values, count, 1, out);
    size_t size = count * width;
    if (size > values->rest.size)
        return false;
    if (out)
        memcpy(out, values->rest.data, size);
    values->rest = (gs_bytes){values->rest.data + size, values->rest.size - size};
    return true;
}

/* The column's last `rows` slots begin with `count` values, which move to the rows they are of. */
static void make_room_for_nulls(gs_column *column, const char *present, size_t rows, size_t count)
{
    size_t first = column->rows - rows, width = gs_type_width(column->type);
    char *slots = column->values.data + first * width;
    for (size_t row = rows; row-- > count;) {
        if (present[row]) {
            memcpy(slots + row * width, slots + --count * width, width);
        } else {
            memset(slots + row * width, 0, width);
            gs_column_set_null(column, first + row);
        }
    }
}

bool gs_parquet_values_append(const gs_parquet_data_page *page, const gs_row_span *spans,
                              size_t count, gs_column *out)
{
    size_t width = gs_type_width(out->type), rows = (size_t)(page->rows.end - page->rows.first);
    code_reader values = {.rest = page->values};
    char *present = NULL;
    bool is_sound = !page->definitions.data || read_definitions(page->definitions, rows, &present);
    if (page->dictionary && values.rest.size > 0) {
        values.entries = *page->dictionary;
        values.bits = (uint8_t)*values.rest.data++;
        values.rest.size--;
        is_sound &= values.bits <= MAX_CODE_BITS && values.entries.data;
    }
    for (size_t i = 0, at = 0; i < count && is_sound; i++) {
        size_t first = (size_t)(spans[i].first - page->rows.first);
        size_t end = (size_t)(spans[i].end - page->rows.first);
        size_t wanted = count_values(present, first, end);
        is_sound = take_values(&values, count_values(present, at, first), width, NULL) &&
                   take_values(&values, wanted, width, gs_column_extend(out, end - first));
        if (is_sound && present)
            make_room_for_nulls(out, present + first, end - first, wanted);
        at = end;
    }
    free(present);
    return is_sound;
}
