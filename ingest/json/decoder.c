#include "ingest/json/decoder.h"

#include "core/number.h"
#include "core/text.h"
#include "core/type_inference.h"
#include "ingest/json/template.h"

#include <assert.h>
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <strings.h>

enum {
    /* A batch is full once it is wider than this, so the next record cannot pass the limit. */
    MAX_KEYS = GS_MAX_COLUMNS / 2,
    MAX_KEY_BYTES = 1024,
    SLOT_COUNT = 4096, /* twice the most columns */
    FULL_BATCH_BYTES = 64 << 20,
};

static_assert((int)GS_BUFFER_SLACK >= (int)GS_JSON_PADDING, "records are parsed in a buffer");

typedef struct {
    uint32_t start, size;
} span;

/* A column while it grows. It is padded with nulls only when it gets a value or is taken. */
typedef struct field field;
struct field {
    gs_column column;
    size_t name_size;
    uint64_t name_head;
    field *follower; /* the key that came next last time */
    field **slot;
    uint64_t seen_in;      /* the last record that had this key */
    gs_buffer spans;       /* where in `records` each value is written, until the column is text */
    bool has_wide_integer; /* one that a double would round */
    bool is_all_text;      /* no value was a number or a boolean */
};

struct gs_json_decoder {
    gs_json_parser *parser;
    gs_buffer records; /* of the whole batch */
    size_t rows, expected_rows;
    uint64_t record_number;
    GS_LIST(field *) fields;
    field *first;
    field *slots[SLOT_COUNT];
    field *targets[MAX_KEYS];  /* for each member of the record at hand */
    gs_json_template template; /* of the record whose keys gave `targets` */
};

/* ---- From keys to columns ---- */

static field **find_slot(gs_json_decoder *decoder, gs_bytes key)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < key.size; i++)
        hash = (hash ^ (uint32_t)tolower((uint8_t)key.data[i])) * 16777619U;
    for (hash ^= hash >> 16U;; hash++) {
        field **slot = &decoder->slots[hash % SLOT_COUNT];
        if (!*slot || ((*slot)->name_size == key.size &&
                       strncasecmp((*slot)->column.name, key.data, key.size) == 0))
            return slot;
    }
}

static gs_status find_field(gs_json_decoder *decoder, gs_bytes key, field **out, gs_error *err)
{
    if (key.size == 0)
        key = gs_bytes_of("_");
    if (key.size > MAX_KEY_BYTES || memchr(key.data, '\0', key.size))
        return gs_fail(err, GS_BAD_INPUT, "the key \"%.*s...\" holds a NUL or is over %d bytes",
                       (int)GS_MIN(key.size, (size_t)40), key.data, MAX_KEY_BYTES);
    field **slot = find_slot(decoder, key);
    if (!*slot) {
        *slot = gs_alloc(1, sizeof **slot);
        char *name = gs_strndup(key.data, key.size);
        **slot = (field){.column = gs_column_new(name, gs_type_of(GS_NULL)),
                         .name_size = key.size,
                         .slot = slot};
        memcpy(&(*slot)->name_head, name, GS_MIN(key.size, sizeof(uint64_t)));
        free(name);
        *gs_list_add(&decoder->fields) = *slot;
    }
    *out = *slot;
    return GS_OK;
}

/* Newest first, which leaves the table of keys as it was before they came. */
static void drop_fields(gs_json_decoder *decoder, size_t kept)
{
    if (decoder->fields.count == kept)
        return;
    while (decoder->fields.count > kept) {
        field *dropped = decoder->fields.items[--decoder->fields.count];
        *dropped->slot = NULL;
        gs_column_free(&dropped->column);
        gs_buffer_free(&dropped->spans);
        free(dropped);
    }
    decoder->first = NULL;
    for (size_t i = 0; i < kept; i++)
        decoder->fields.items[i]->follower = NULL;
}

/* A key's first eight bytes; it lies in a buffer with room after it. */
static inline uint64_t head_of(gs_bytes key)
{
    uint64_t head;
    memcpy(&head, key.data, sizeof head);
    return key.size < sizeof head ? head & ((UINT64_C(1) << 8 * key.size) - 1) : head;
}

static inline bool has_key(const field *known, gs_bytes key)
{
    return known->name_size == key.size && known->name_head == head_of(key) &&
           (key.size <= sizeof known->name_head ||
            memcmp(known->column.name, key.data, key.size) == 0);
}

static gs_status find_targets(gs_json_decoder *decoder, const gs_json_member *members, size_t count,
                              gs_error *err)
{
    field **guess = &decoder->first;
    decoder->record_number++;
    for (size_t i = 0; i < count; i++) {
        gs_bytes key = {members[i].key, members[i].key_size};
        if (!*guess || !has_key(*guess, key)) {
            gs_status status = find_field(decoder, key, guess, err);
            if (status != GS_OK)
                return status;
        }
        field *target = decoder->targets[i] = *guess;
        if (target->seen_in == decoder->record_number)
            return gs_fail(err, GS_BAD_INPUT,
                           "the key \"%.100s\" comes twice (letter case does not count), so its "
                           "value is ambiguous",
                           target->column.name);
        target->seen_in = decoder->record_number;
        guess = &target->follower;
    }
    return GS_OK;
}

/* ---- Values ---- */

static bool is_wide(int64_t integer)
{
    return integer > GS_EXACT_IN_DOUBLE || integer < -GS_EXACT_IN_DOUBLE;
}

static size_t count_digits(gs_bytes number)
{
    size_t digits = 0;
    for (size_t at = 0; at < number.size && (number.data[at] | 0x20) != 'e'; at++)
        digits += number.data[at] > '0' || (number.data[at] == '0' && digits > 0);
    return digits;
}

/* The quick way to rule out what follows. A real has a point or an "e", which is no digit. */
static inline bool may_lose_digits(const gs_json_member *member)
{
    double magnitude = fabs(member->real);
    size_t non_digits = 1 + (size_t)(*member->text == '-');
    size_t most_bytes = DBL_DECIMAL_DIG + (magnitude < (double)GS_EXACT_IN_DOUBLE ? non_digits : 0);
    return member->text_size > most_bytes || magnitude < DBL_MIN;
}

/* Whether the text says more than its double does. */
static bool loses_digits(const gs_json_member *member)
{
    gs_bytes text = {member->text, member->text_size};
    double magnitude = fabs(member->real), exact;
    size_t digits = count_digits(text);
    /* Programs print doubles in up to 17 digits, and those need not be printed again to be sure. */
    if (digits == 0 || (digits <= DBL_DECIMAL_DIG && magnitude >= DBL_MIN &&
                        magnitude < (double)GS_EXACT_IN_DOUBLE))
        return false;
    gs_number number;
    return gs_number_scan(text, &number) && !gs_number_to_double(&number, &exact);
}

static inline gs_kind kind_of(const gs_json_member *member)
{
    switch (member->kind) {
    case GS_JSON_NULL:
        return GS_NULL;
    case GS_JSON_BOOLEAN:
        return GS_BOOL;
    case GS_JSON_INTEGER:
        return GS_INT64;
    case GS_JSON_REAL:
        return may_lose_digits(member) && loses_digits(member) ? GS_STRING : GS_FLOAT64;
    default:
        return GS_STRING;
    }
}

static void make_doubles(gs_column *column)
{
    for (size_t row = 0; row < column->rows; row++) {
        double value = (double)gs_column_values(column, int64_t)[row];
        memcpy(column->values.data + row * sizeof value, &value, sizeof value);
    }
    column->type.kind = GS_FLOAT64;
}

/* For a column that has had only nulls, or is to become text. */
static void rebuild(const gs_json_decoder *decoder, field *target, gs_kind kind)
{
    gs_column *old = &target->column, column = gs_column_new(old->name, gs_type_of(kind));
    const span *next = (const span *)(void *)target->spans.data;
    for (size_t row = 0; row < old->rows; row++) {
        if (gs_column_is_null(old, row)) {
            gs_column_add_nulls(&column, 1);
        } else {
            gs_column_add_bytes(&column,
                                (gs_bytes){decoder->records.data + next->start, next->size});
            next++;
        }
    }
    gs_column_free(old);
    *old = column;
    gs_buffer_reserve(&old->values, decoder->expected_rows * sizeof(int64_t));
    gs_buffer_reserve(&target->spans,
                      kind == GS_STRING ? 0 : decoder->expected_rows * sizeof(span));
}

/* Gives the column a type that also holds `member`, which is of another `kind`. */
static void widen(const gs_json_decoder *decoder, field *target, const gs_json_member *member,
                  gs_kind kind)
{
    gs_kind current = target->column.type.kind;
    target->is_all_text = current == GS_NULL && member->kind == GS_JSON_TEXT;
    if (current == GS_FLOAT64 && kind == GS_INT64 && !is_wide(member->integer))
        return;
    if (current == GS_INT64 && kind == GS_FLOAT64 && !target->has_wide_integer)
        make_doubles(&target->column);
    else if (current != GS_STRING)
        rebuild(decoder, target, current == GS_NULL ? kind : GS_STRING);
}

static inline void add_span(const gs_json_decoder *decoder, field *target,
                            const gs_json_member *member)
{
    span written = {(uint32_t)(member->text - decoder->records.data), member->text_size};
    gs_buffer_append(&target->spans, &written, sizeof written);
}

/* The quick way for a number of the column's own type, below a row that had a value too. */
static inline bool add_usual_number(const gs_json_decoder *decoder, field *target,
                                    const gs_json_member *member)
{
    gs_column *column = &target->column;
    bool is_usual = column->type.kind == GS_FLOAT64
                        ? member->kind == GS_JSON_REAL && !may_lose_digits(member)
                        : column->type.kind == GS_INT64 && member->kind == GS_JSON_INTEGER &&
                              !is_wide(member->integer);
    if (!is_usual || column->rows < decoder->rows)
        return false;
    gs_column_add_value(column, &member->integer, sizeof member->integer); /* or the real */
    add_span(decoder, target, member);
    return true;
}

static inline void add_member(gs_json_decoder *decoder, field *target, const gs_json_member *member)
{
    gs_column *column = &target->column;
    gs_kind kind = kind_of(member);
    if (kind == GS_NULL)
        return;
    if (kind != column->type.kind)
        widen(decoder, target, member, kind);
    if (column->rows < decoder->rows)
        gs_column_add_nulls(column, decoder->rows - column->rows);

    if (column->type.kind == GS_STRING) {
        gs_column_add_bytes(column, (gs_bytes){member->text, member->text_size});
        return;
    }
    if (column->type.kind == GS_FLOAT64) {
        gs_column_add_double(column, kind == GS_INT64 ? (double)member->integer : member->real);
    } else if (column->type.kind == GS_INT64) {
        gs_column_add_int64(column, member->integer);
        target->has_wide_integer |= is_wide(member->integer);
    } else {
        gs_column_add_value(column, &(uint8_t){(uint8_t)member->integer}, 1);
    }
    add_span(decoder, target, member);
}

/* Also sets the members' targets. */
static gs_status split_record(gs_json_decoder *decoder, gs_bytes record,
                              const gs_json_member **members, size_t *count, gs_error *err)
{
    if (gs_json_template_match(&decoder->template, record, members, count))
        return GS_OK;
    gs_status status =
        gs_json_parse_members(decoder->parser, record.data, record.size, members, count, err);
    if (status == GS_OK)
        status = find_targets(decoder, *members, *count, err);
    gs_json_template_set(&decoder->template, record, *members, status == GS_OK ? *count : 0);
    return status;
}

gs_status gs_json_decode(gs_json_decoder *decoder, gs_bytes record, gs_error *err)
{
    assert(!gs_json_decoder_is_full(decoder));
    if (record.size > GS_MAX_RECORD_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "the record is over the limit of %d MiB",
                       GS_MAX_RECORD_BYTES >> 20);
    size_t start = decoder->records.size, known = decoder->fields.count, count;
    gs_buffer_append(&decoder->records, record.data, record.size);
    const gs_json_member *members;
    gs_status status = split_record(decoder, (gs_bytes){decoder->records.data + start, record.size},
                                    &members, &count, err);
    if (status != GS_OK) {
        drop_fields(decoder, known);
        decoder->records.size = start;
        return status;
    }
    for (size_t i = 0; i < count; i++)
        if (!add_usual_number(decoder, decoder->targets[i], &members[i]))
            add_member(decoder, decoder->targets[i], &members[i]);
    decoder->rows++;
    return GS_OK;
}

gs_json_decoder *gs_json_decoder_new(void)
{
    gs_json_decoder *decoder = gs_alloc(1, sizeof *decoder);
    decoder->parser = gs_json_parser_new(MAX_KEYS, GS_MAX_NESTING);
    gs_buffer_reserve(&decoder->records, 0);
    return decoder;
}

void gs_json_decoder_free(gs_json_decoder *decoder)
{
    if (!decoder)
        return;
    drop_fields(decoder, 0);
    free(decoder->fields.items);
    gs_buffer_free(&decoder->records);
    gs_json_parser_free(decoder->parser);
    gs_json_template_free(&decoder->template);
    free(decoder);
}

void gs_json_decoder_expect(gs_json_decoder *decoder, size_t rows, size_t bytes)
{
    decoder->expected_rows = rows;
    gs_buffer_reserve(&decoder->records, bytes);
}

bool gs_json_decoder_is_full(const gs_json_decoder *decoder)
{
    return decoder->fields.count > MAX_KEYS || decoder->records.size > FULL_BATCH_BYTES;
}

/* A producer that quotes every value, as one that passes CSV on does, means nothing by it. */
static bool has_unquoted_numbers(const gs_json_decoder *decoder)
{
    for (size_t i = 0; i < decoder->fields.count; i++) {
        gs_kind kind = decoder->fields.items[i]->column.type.kind;
        if (kind == GS_INT64 || kind == GS_FLOAT64)
            return true;
    }
    return false;
}

/* As a number, the version "1.10" would be "1.1". A negative number is no such label. */
static bool needs_last_zero(gs_bytes text)
{
    const char *point = text.size > 3 ? memchr(text.data, '.', text.size - 2) : NULL;
    return point && gs_is_digit(text.data[0]) && text.data[text.size - 1] == '0';
}

/* A producer that leaves other numbers unquoted means text by "12". Only "-" or "NA" proves
 * nothing. */
static bool is_meant_as_text(const field *known, bool quotes_count)
{
    const gs_column *column = &known->column;
    for (size_t row = 0; known->is_all_text && row < column->rows; row++) {
        gs_bytes text = gs_column_bytes(column, row);
        if (!gs_column_is_null(column, row) &&
            (quotes_count ? !gs_text_means_no_number(text) : needs_last_zero(text)))
            return true;
    }
    return false;
}

gs_batch gs_json_decoder_take(gs_json_decoder *decoder)
{
    gs_batch batch = {.rows = decoder->rows};
    bool quotes_count = has_unquoted_numbers(decoder);
    for (size_t i = 0; i < decoder->fields.count; i++) {
        gs_column *column = &decoder->fields.items[i]->column;
        gs_column_add_nulls(column, batch.rows - column->rows);
        column->guessed = column->is_json_key = true;
        if (is_meant_as_text(decoder->fields.items[i], quotes_count))
            column->surveyed = GS_INFERRED_STRING;
        gs_columns_add(&batch.columns, *column);
        *column = (gs_column){0};
    }
    drop_fields(decoder, 0);
    gs_json_template_clear(&decoder->template);
    decoder->expected_rows = GS_MIN(batch.rows, (size_t)GS_BATCH_ROWS);
    decoder->records.size = decoder->rows = 0;
    return batch;
}
