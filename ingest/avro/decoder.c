#include "ingest/avro/decoder.h"

#include "core/text.h"
#include "core/timestamp.h"
#include "ingest/avro/logical.h"
#include "ingest/avro/program.h"
#include "ingest/collected_rows.h"
#include "io/avro/binary.h"

/* Items can take no bytes at all, so what a record's arrays and maps may store is tied to its size.
 * Together these also keep every column far from the limit of its 32-bit offsets. */
enum {
    ITEM_BYTES_ALLOWED = 1 << 20,
    ITEM_BYTES_ALLOWED_A_BYTE = 1024,
    MAX_ITEM_BYTES = 256 << 20,
    FULL_BATCH_BYTES = 64 << 20,
};

struct gs_avro_decoder {
    gs_avro_program program;
    gs_batch rows;
    size_t weight; /* no less than the size of `rows` */
};

/* One record on its way into the columns. The functions below return false when the end of a value
 * cannot be found. A value that is merely wrong is noted, and decoding goes on to the record's end,
 * where a container's next record begins. */
typedef struct {
    gs_bytes in;
    size_t allowance;
    const char *fault;
    const gs_column *culprit;
} reading;

static const char cut_short[] = "the record ends inside it, or its length is wrong";

/* Keeps the first fault; NULL is none. */
static bool note(reading *r, const gs_column *column, const char *fault)
{
    if (fault && !r->fault) {
        r->fault = fault;
        r->culprit = column;
    }
    return true;
}

static bool give_up(reading *r, const gs_column *column, const char *fault)
{
    return !note(r, column, fault);
}

/* A union's null has no step. */
static size_t child_for(const gs_avro_step *step, int64_t branch)
{
    return (size_t)(branch - (step->null_branch >= 0 && branch > step->null_branch));
}

static bool decode_fields(reading *r, const gs_avro_step *steps, gs_column *columns, size_t count);

static bool decode_items(reading *r, const gs_avro_step *step, gs_column *column)
{
    const gs_avro_steps *parts = &step->children;
    size_t weight = parts->items[0].weight + (parts->count > 1 ? parts->items[1].weight : 0);
    uint64_t count;
    do {
        if (!gs_avro_read_count(&r->in, &count))
            return give_up(r, column, cut_short);
        if (count > r->allowance / weight)
            return give_up(r, column, "it counts far more items than a record of this size holds");
        r->allowance -= count * weight;
        for (uint64_t i = 0; i < count; i++)
            if (!decode_fields(r, parts->items, column->children.items, parts->count))
                return false;
    } while (count > 0);
    gs_column_end_row(column);
    return true;
}

static bool decode_member(reading *r, const gs_avro_step *step, gs_column *column, size_t member)
{
    gs_column *members = column->children.items;
    for (size_t i = 0; i < column->children.count; i++)
        if (i != member)
            gs_column_add_nulls(&members[i], 1);
    if (!decode_fields(r, &step->children.items[member], &members[member], 1))
        return false;
    gs_column_end_row(column);
    return true;
}

static bool decode_widened(reading *r, const gs_avro_step *branch, gs_column *column)
{
    gs_bytes bytes;
    int64_t whole;
    if (branch->operation == GS_AVRO_FLOAT) {
        float narrow;
        if (!gs_avro_read_fixed(&r->in, sizeof narrow, &bytes))
            return give_up(r, column, cut_short);
        memcpy(&narrow, bytes.data, sizeof narrow);
        gs_column_add_double(column, narrow);
        return true;
    }
    if (branch->operation != GS_AVRO_INT)
        return decode_fields(r, branch, column, 1);
    if (!gs_avro_read_long(&r->in, &whole))
        return give_up(r, column, cut_short);
    if (column->type.kind == GS_INT64)
        gs_column_add_int64(column, whole);
    else
        gs_column_add_double(column, (double)whole);
    return note(r, column, whole == (int32_t)whole ? NULL : "the number is too large for an int");
}

static inline bool add_symbol(reading *r, const gs_avro_step *step, gs_column *column, int64_t code)
{
    bool known = (uint64_t)code < step->symbol_count;
    gs_column_add_bytes(column, known ? step->symbols[code] : (gs_bytes){0});
    return known || note(r, column, "the enum has no symbol of that number");
}

static inline bool add_time(reading *r, const gs_avro_step *step, gs_column *column, int64_t time)
{
    int64_t time_us;
    bool valid = !__builtin_mul_overflow(time, step->factor, &time_us) &&
                 (column->type.kind != GS_TIME || (time_us >= 0 && time_us < GS_DAY_US));
    gs_column_add_int64(column, time_us);
    return valid || note(r, column, "the time is out of range");
}

/* A short ASCII string, which most are, is checked and moved as one word into the buffer's slack.
 * `readable` counts the record's bytes from the string's start. */
static inline bool add_string(reading *r, gs_column *column, gs_bytes text, size_t readable)
{
    unsigned __int128 word;
    if (text.size < sizeof word && readable >= sizeof word) {
        memcpy(&word, text.data, sizeof word);
        word &= ((unsigned __int128)1 << 8 * text.size) - 1;
        if (!((word | word >> 64U) & 0x8080808080808080U)) {
            memcpy(gs_buffer_extend(&column->values, text.size), text.data, sizeof word);
            gs_column_end_row(column);
            return true;
        }
    }
    gs_column_add_bytes(column, text);
    return gs_text_is_utf8(text) || note(r, column, "the string is not UTF-8");
}

/* Types that are bytes or a fixed on the wire. */
static bool decode_run(reading *r, const gs_avro_step *step, gs_column *column)
{
    gs_bytes bytes;
    if (step->size < 0 ? !gs_avro_read_bytes(&r->in, &bytes)
                       : !gs_avro_read_fixed(&r->in, (size_t)step->size, &bytes))
        return give_up(r, column, cut_short);
    const char *fault = NULL;
    if (step->operation == GS_AVRO_DECIMAL)
        fault = gs_avro_add_decimal(column, bytes, step->scale);
    else if (step->operation == GS_AVRO_BIG_DECIMAL)
        fault = gs_avro_add_big_decimal(column, bytes);
    else if (step->operation == GS_AVRO_UUID_TEXT)
        fault = gs_avro_add_uuid(column, bytes);
    else if (step->operation == GS_AVRO_DURATION)
        gs_avro_add_duration(column, bytes);
    else if (step->operation == GS_AVRO_FIXED)
        gs_column_add_value(column, bytes.data, bytes.size);
    else
        gs_column_add_bytes(column, bytes);
    return note(r, column, fault);
}

/* Kept out of decode_fields, whose loop then holds all that it needs in registers. */
__attribute__((noinline)) static bool decode_other(reading *r, const gs_avro_step *step,
                                                   gs_column *column, int64_t branch)
{

    switch (step->operation) {
    case GS_AVRO_NULL:
        gs_column_add_nulls(column, 1);
        return true;
    case GS_AVRO_EMPTY_RECORD:
        gs_column_add_value(column, &(uint8_t){1}, 1);
        return true;

    case GS_AVRO_RECORD:
        if (!decode_fields(r, step->children.items, column->children.items, step->children.count))
            return false;
        gs_column_end_row(column);
        return true;
    case GS_AVRO_ITEMS:
        return decode_items(r, step, column);
    case GS_AVRO_UNION:
        return decode_member(r, step, column, child_for(step, branch));
    case GS_AVRO_NUMBER_UNION:
        return decode_widened(r, &step->children.items[child_for(step, branch)], column);
    default:
        return decode_run(r, step, column);
    }
}

static inline bool copy_value(gs_bytes *in, gs_column *column, size_t width)
{
    gs_bytes bytes;
    if (!gs_avro_read_fixed(in, width, &bytes))
        return false;
    gs_column_add_value(column, bytes.data, width);
    return true;
}

/* The types that events are mostly made of. `in` stands for r->in. */
static inline bool decode_value(reading *r, gs_bytes *in, const gs_avro_step *step,
                                gs_column *column, int64_t branch)
{
    int64_t number;
    gs_bytes bytes;
    switch (step->operation) {
    case GS_AVRO_DOUBLE:
        return copy_value(in, column, sizeof(double));
    case GS_AVRO_FLOAT:
        return copy_value(in, column, sizeof(float));
    case GS_AVRO_BOOLEAN:
        if (in->size > 0 && (uint8_t)in->data[0] > 1)
            note(r, column, "a boolean must be 0 or 1");
        return copy_value(in, column, 1);
    case GS_AVRO_LONG:
        if (!gs_avro_read_long(in, &number))
            return false;
        gs_column_add_int64(column, number);
        return true;
    case GS_AVRO_INT:
        if (!gs_avro_read_long(in, &number))
            return false;
        gs_column_add_int32(column, (int32_t)number);
        return number == (int32_t)number || note(r, column, "the number is too large for an int");
    case GS_AVRO_TIME:
        return gs_avro_read_long(in, &number) && add_time(r, step, column, number);
    case GS_AVRO_ENUM:
        return gs_avro_read_long(in, &number) && add_symbol(r, step, column, number);
    case GS_AVRO_STRING:
        return gs_avro_read_small(in, &number) && gs_avro_read_fixed(in, (size_t)number, &bytes) &&
               add_string(r, column, bytes, bytes.size + in->size);
    default:
        r->in = *in;
        bool ended = decode_other(r, step, column, branch);
        *in = r->in;
        return ended;
    }
}

static bool decode_fields(reading *r, const gs_avro_step *steps, gs_column *columns, size_t count)
{
    gs_bytes in = r->in;
    gs_column *column = columns;
    for (const gs_avro_step *step = steps; step < steps + count; step++, column++) {
        int64_t branch = 0;
        if (step->branch_count > 0) {
            if (!gs_avro_read_small(&in, &branch))
                return give_up(r, column, cut_short);
            if ((uint64_t)branch >= step->branch_count)
                return give_up(r, column, "the union has no branch of that number");
            if (branch == step->null_branch) {
                gs_column_add_nulls(column, 1);
                continue;
            }
        }
        if (!decode_value(r, &in, step, column, branch))
            return give_up(r, column, cut_short);
    }
    r->in = in;
    return true;
}

/* For a schema that is a union of records. */
static bool decode_one_of(reading *r, const gs_avro_step *root, gs_batch *rows)
{
    int64_t branch;
    if (!gs_avro_read_long(&r->in, &branch) || (uint64_t)branch >= root->branch_count)
        return give_up(r, NULL, "the record does not begin with a branch of the schema's union");
    if (branch == root->null_branch)
        return note(r, NULL, "the record is null");
    const gs_avro_step *record =
        root->operation == GS_AVRO_UNION ? &root->children.items[child_for(root, branch)] : root;
    gs_column *columns = rows->columns.items;
    for (size_t i = 0; i < record->children.count; i++) {
        const gs_avro_step *field = &record->children.items[i];
        if (!decode_fields(r, field, &columns[field->position], 1))
            return false;
    }
    for (size_t i = 0; i < rows->columns.count; i++)
        if (columns[i].rows == rows->rows)
            gs_column_add_nulls(&columns[i], 1);
    return true;
}

/* Appends the names that lead to `wanted`, if it is among `columns` at any depth. */
static bool name_field(const gs_columns *columns, const gs_column *wanted, gs_buffer *path)
{
    size_t size = path->size;
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = &columns->items[i];
        if (column != wanted && column->children.count == 0)
            continue;
        gs_buffer_printf(path, "%s%s", size ? "." : "", column->name);
        if (column == wanted || name_field(&column->children, wanted, path))
            return true;
        path->size = size;
    }
    return false;
}

/* Takes back what a bad record added, and says why. */
static void refuse(gs_avro_decoder *decoder, const reading *r, gs_error *err)
{
    gs_batch_truncate(&decoder->rows, decoder->rows.rows);
    gs_buffer path = {0};
    if (name_field(&decoder->rows.columns, r->culprit, &path))
        gs_error_set(err, "field \"%.800s\": %s", gs_buffer_text(&path), r->fault);
    else
        gs_error_set(err, "%s", r->fault);
    gs_buffer_free(&path);
}

/* `whole` says that the record must use up `in`. */
static inline gs_status decode_record(gs_avro_decoder *decoder, gs_bytes *in, bool whole,
                                      gs_error *err)
{
    const gs_avro_step *record = &decoder->program.root;
    size_t allowed =
        GS_MIN(ITEM_BYTES_ALLOWED + in->size * ITEM_BYTES_ALLOWED_A_BYTE, (size_t)MAX_ITEM_BYTES);
    reading r = {.in = *in, .allowance = allowed};
    bool ended = record->branch_count > 0
                     ? decode_one_of(&r, record, &decoder->rows)
                     : decode_fields(&r, record->children.items, decoder->rows.columns.items,
                                     record->children.count);
    size_t size = in->size - r.in.size;
    if (ended) {
        *in = r.in;
        if (whole && in->size > 0)
            note(&r, NULL,
                 "bytes are left after the last field, so the schema is not the writer's");
        if (size > GS_MAX_RECORD_BYTES)
            note(&r, NULL, "the record is over the limit of 16 MiB");
    }
    if (r.fault) {
        refuse(decoder, &r, err);
        return ended || whole ? GS_BAD_INPUT : GS_FAILED;
    }
    decoder->rows.rows++;
    decoder->weight += size + record->weight + (allowed - r.allowance);
    return GS_OK;
}

gs_status gs_avro_decode(gs_avro_decoder *decoder, gs_bytes record, gs_error *err)
{
    return decode_record(decoder, &record, true, err);
}

gs_status gs_avro_decode_next(gs_avro_decoder *decoder, gs_bytes *block, gs_error *err)
{
    return decode_record(decoder, block, false, err);
}

gs_status gs_avro_decoder_new(gs_bytes schema, const gs_strings *references, gs_avro_decoder **out,
                              gs_error *err)
{
    gs_avro_decoder decoder = {0};
    *out = NULL;
    gs_status status = gs_avro_compile(schema, references, &decoder.program, &decoder.rows, err);
    if (status == GS_OK) {
        *out = gs_alloc(1, sizeof **out);
        **out = decoder;
    }
    return status;
}

void gs_avro_decoder_free(gs_avro_decoder *decoder)
{
    if (!decoder)
        return;
    gs_avro_program_free(&decoder->program);
    gs_batch_free(&decoder->rows);
    free(decoder);
}

const gs_batch *gs_avro_decoder_rows(const gs_avro_decoder *decoder)
{
    return &decoder->rows;
}

bool gs_avro_decoder_is_full(const gs_avro_decoder *decoder)
{
    return decoder->weight > FULL_BATCH_BYTES;
}

gs_batch gs_avro_decoder_take(gs_avro_decoder *decoder)
{
    decoder->weight = 0;
    return gs_collected_rows_take(&decoder->rows);
}
