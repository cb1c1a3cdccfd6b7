/* One named, typed column, laid out as Arrow lays it out, with two liberties that make appending
 * cheap: a boolean takes a byte, and the validity bitmap may stop after the last null. */
#pragma once
#include "core/buffer.h"
#include "core/type.h"

typedef struct gs_column gs_column;
typedef GS_LIST(gs_column) gs_columns;

struct gs_column {
    char *name;
    gs_type type;
    int32_t field_id; /* Iceberg's; 0 until the table gives one */
    bool required;    /* never null */
    bool guessed;     /* the type is a guess from text, and the table's own may overrule it */
    uint8_t surveyed; /* if guessed, each gs_inferred_type in the whole of its input */

    /* Where the column came from, which matters until it is conformed to the table. */
    bool is_json_key; /* no schema or header declares it, so a producer may have made it up */
    bool is_numbered; /* we added "_<number>" to its name, or to names in its JSON text */
    bool is_union;    /* a struct whose members are the branches of an Avro union */

    size_t rows, null_count;
    gs_buffer validity;  /* a bit a row, set where valid; rows past its end are valid */
    gs_buffer offsets;   /* rows + 1 int32, for strings, binaries, arrays and maps */
    gs_buffer values;    /* a null's slot is present and holds anything */
    gs_columns children; /* a struct's have a row for each of its own, null or not */
};

gs_column gs_column_new(const char *name, gs_type type);

/* The same name, type, id and children, with no rows. */
gs_column gs_column_like(const gs_column *model);

void gs_column_free(gs_column *column);
void gs_column_rename(gs_column *column, const char *name);

/* Whether the types are equal, and the children's names and types too, at every depth. */
bool gs_column_same_type(const gs_column *a, const gs_column *b);

/* Whether the columns also have the same names, in the same order. */
bool gs_columns_same(const gs_columns *a, const gs_columns *b);

/* Moves `column` to the end of `columns`. The address lasts until the next is added. */
gs_column *gs_columns_add(gs_columns *columns, gs_column column);

/* By name, without regard to the case of ASCII letters; NULL if absent. */
gs_column *gs_columns_find(const gs_columns *columns, const char *name);
gs_column *gs_columns_find_id(const gs_columns *columns, int32_t field_id);

/* gs_columns_find for a series of names that mostly follow the columns' order, which then takes
 * linear time. It looks at `*next` first, which starts as 0, and moves that past what it finds. */
gs_column *gs_columns_find_next(const gs_columns *columns, const char *name, size_t *next);

/* Moves `column`, which must be one of `columns`, out to the caller. */
gs_column gs_columns_remove(gs_columns *columns, gs_column *column);

void gs_columns_free(gs_columns *columns);

/* ---- Reading ---- */

/* The values of a fixed-width column as a C array. */
#define gs_column_values(column, type) ((type *)(void *)(column)->values.data)
#define gs_column_offsets(column) ((int32_t *)(void *)(column)->offsets.data)

static inline bool gs_column_is_null(const gs_column *column, size_t row)
{
    return row / 8 < column->validity.size &&
           !((uint8_t)column->validity.data[row / 8] >> row % 8 & 1U);
}

static inline size_t gs_column_value_count(const gs_column *column)
{
    return column->rows - column->null_count;
}

/* The first row from `row` on that is not null, or the number of rows. Skips long runs quickly. */
static inline size_t gs_column_next_value(const gs_column *column, size_t row)
{
    while (row < column->rows && gs_column_is_null(column, row))
        row = column->validity.data[row / 8] ? row + 1 : (row | 7U) + 1;
    return GS_MIN(row, column->rows);
}

static inline gs_bytes gs_column_bytes(const gs_column *column, size_t row)
{
    const int32_t *offsets = gs_column_offsets(column);
    return (gs_bytes){column->values.data + offsets[row],
                      (size_t)(offsets[row + 1] - offsets[row])};
}

/* Whether it has text or bytes, and the same in every row, as `source` has. Nulls are not looked
 * at. */
bool gs_column_repeats_bytes(const gs_column *column);

/* Bytes that the rows take, children included. */
size_t gs_column_size(const gs_column *column);

/* ---- Writing ---- */

/* Adds `count` valid rows to a fixed-width column and returns their values, to be filled in. */
void *gs_column_extend(gs_column *column, size_t count);

/* Adds one value to a fixed-width column; `width` is the type's, given so that it is a constant. */
static inline void gs_column_add_value(gs_column *column, const void *value, size_t width)
{
    gs_buffer_append(&column->values, value, width);
    column->rows++;
}

static inline void gs_column_add_int32(gs_column *column, int32_t value)
{
    gs_column_add_value(column, &value, sizeof value);
}

static inline void gs_column_add_int64(gs_column *column, int64_t value)
{
    gs_column_add_value(column, &value, sizeof value);
}

static inline void gs_column_add_double(gs_column *column, double value)
{
    gs_column_add_value(column, &value, sizeof value);
}

/* The offset at which a row would end now. */
static inline int32_t gs_column_contents_end(const gs_column *column)
{
    return (int32_t)(gs_type_is_bytes(column->type) ? column->values.size
                                                    : column->children.items[0].rows);
}

/* Ends a row whose contents are already in place: bytes appended to `values`, items added to an
 * array's or a map's children, or one row added to each of a struct's children. */
static inline void gs_column_end_row(gs_column *column)
{
    if (column->type.kind != GS_STRUCT) {
        int32_t offset = gs_column_contents_end(column);
        gs_buffer_append(&column->offsets, &offset, sizeof offset);
    }
    column->rows++;
}

static inline void gs_column_add_bytes(gs_column *column, gs_bytes value)
{
    gs_buffer_append(&column->values, value.data, value.size);
    gs_column_end_row(column);
}

void gs_column_repeat_bytes(gs_column *column, gs_bytes value, size_t count);
void gs_column_add_nulls(gs_column *column, size_t count);

/* These two change a row that is already there, and leave its value alone. */
void gs_column_set_null(gs_column *column, size_t row);
void gs_column_set_valid(gs_column *column, size_t row);

/* Keeps the first `rows` rows and the memory. Also undoes a row that was begun and not ended. */
void gs_column_truncate(gs_column *column, size_t rows);

/* Both add rows of `from`, which has the same type and children: a run, or those listed. */
void gs_column_append(gs_column *column, const gs_column *from, size_t first, size_t count);
void gs_column_gather(gs_column *column, const gs_column *from, const uint32_t *rows, size_t count);
