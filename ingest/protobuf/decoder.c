/* upb, libprotobuf's runtime for C, parses each record, and its values are then copied out. */
#include "ingest/protobuf/decoder.h"

#include "core/timestamp.h"
#include "ingest/avro/logical.h"
#include "ingest/collected_rows.h"
#include "ingest/protobuf/definitions.h"
#include "ingest/protobuf/steps.h"

#include <inttypes.h>
#include <upb/json/encode.h>
#include <upb/message/accessors.h>
#include <upb/wire/decode.h>

/* Two bytes can stand for a message of 2,000 fields, so what a record may grow to has a limit, both
 * in upb's form and in the columns. */
enum {
    MAX_DECODED_BYTES = 256 << 20,
    FULL_BATCH_BYTES = 64 << 20,
    ARENA_BYTES = 64 << 10,
    SECOND_NS = 1000 * 1000 * 1000,
};

/* Serves the records that outgrow the arena's own block. */
typedef struct {
    upb_alloc base;
    size_t allowance;
} bounded_allocator;

struct gs_protobuf_decoder {
    gs_protobuf_definitions definitions;
    gs_protobuf_step root;
    gs_batch rows;
    size_t weight; /* no less than the size of `rows` */
    _Alignas(max_align_t) char arena[ARENA_BYTES];
};

/* One record on its way into the columns. The functions below are false once it has a fault. */
typedef struct {
    const upb_DefPool *pool;
    size_t allowance;
    gs_error *err;
} reading;

static const char too_large[] = "the record would take over 256 MiB once decoded";

static bool refuse(const reading *r, const gs_protobuf_step *step, const char *fault)
{
    gs_error_set(r->err, "field \"%s\": %s", upb_FieldDef_Name(step->field), fault);
    return false;
}

static bool spend(reading *r, const gs_protobuf_step *step, size_t count, size_t weight)
{
    if (count * weight > r->allowance)
        return refuse(r, step, too_large);
    r->allowance -= count * weight;
    return true;
}

static inline upb_MessageValue value_of(const upb_Message *message, const gs_protobuf_step *step)
{
    return upb_Message_GetField(message, step->layout, step->fallback);
}

static upb_MessageValue part_of(const upb_Message *message, const gs_protobuf_step *step,
                                size_t part)
{
    return value_of(message, &step->children.items[part]);
}

/* ---- Messages that become one value ---- */

static bool add_timestamp(const reading *r, const gs_protobuf_step *step, gs_column *column,
                          const upb_Message *message)
{
    int64_t seconds = part_of(message, step, 0).int64_val;
    int32_t nanos = part_of(message, step, 1).int32_val;
    /* The years 1 to 9999. */
    if (seconds < -62135596800 || seconds > 253402300799 || nanos < 0 || nanos >= SECOND_NS)
        return refuse(r, step, "the timestamp is out of range");
    gs_column_add_int64(column, seconds * GS_SECOND_US + nanos / 1000);
    return true;
}

static bool add_date(const reading *r, const gs_protobuf_step *step, gs_column *column,
                     const upb_Message *message)
{
    int32_t year = part_of(message, step, 0).int32_val, month = part_of(message, step, 1).int32_val,
            day = part_of(message, step, 2).int32_val;
    int64_t days;
    if (year == 0 && month == 0 && day == 0)
        gs_column_add_nulls(column, 1);
    else if (gs_days_from_date(year, month, day, &days))
        gs_column_add_int32(column, (int32_t)days);
    else
        return refuse(r, step, "it is not a whole date of the calendar");
    return true;
}

static bool add_decimal(const reading *r, const gs_protobuf_step *step, gs_column *column,
                        const upb_Message *message)
{
    upb_StringView unscaled = part_of(message, step, 0).str_val;
    const char *fault = gs_avro_add_decimal(column, (gs_bytes){unscaled.data, unscaled.size},
                                            part_of(message, step, 2).int32_val);
    return !fault || refuse(r, step, fault);
}

static bool add_json(reading *r, const gs_protobuf_step *step, gs_column *column,
                     const upb_Message *message)
{
    const upb_MessageDef *type = upb_FieldDef_MessageSubDef(step->field);
    const int options = upb_JsonEncode_UseProtoNames;
    upb_Status outcome;
    upb_Status_Clear(&outcome);
    size_t size = upb_JsonEncode(message, type, r->pool, options, NULL, 0, &outcome);
    if (!upb_Status_IsOk(&outcome))
        return refuse(r, step, upb_Status_ErrorMessage(&outcome));
    if (!spend(r, step, 1, size))
        return false;
    /* Its NUL goes in the buffer's slack. */
    upb_JsonEncode(message, type, r->pool, options, gs_buffer_extend(&column->values, size),
                   size + 1, &outcome);
    gs_column_end_row(column);
    return true;
}

/* ---- Fields ---- */

static bool add_fields(reading *r, const gs_protobuf_step *parent, gs_column *columns,
                       const upb_Message *message);
static inline bool add_value(reading *r, const gs_protobuf_step *step, gs_column *column,
                             upb_MessageValue value);

/* A newer producer may send a number that this schema has no name for. */
static bool add_enum(reading *r, const gs_protobuf_step *step, gs_column *column, int32_t number)
{
    const upb_EnumValueDef *known =
        upb_EnumDef_FindValueByNumber(upb_FieldDef_EnumSubDef(step->field), number);
    gs_bytes name = gs_bytes_of(known ? upb_EnumValueDef_Name(known) : "");
    if (!known)
        gs_buffer_printf(&column->values, "%" PRId32, number);
    gs_column_add_bytes(column, name);
    return spend(r, step, 1, name.size);
}

static bool add_items(reading *r, const gs_protobuf_step *step, gs_column *column,
                      const upb_Array *items)
{
    const gs_protobuf_step *element = step->children.items;
    size_t count = items ? upb_Array_Size(items) : 0;
    bool is_good = spend(r, step, count, element->weight);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = add_value(r, element, column->children.items, upb_Array_Get(items, i));
    gs_column_end_row(column);
    return is_good;
}

static bool add_entries(reading *r, const gs_protobuf_step *step, gs_column *column,
                        const upb_Map *entries)
{
    const gs_protobuf_step *parts = step->children.items;
    bool is_good = spend(r, step, entries ? upb_Map_Size(entries) : 0, step->weight);
    upb_MessageValue key, value;
    size_t at = kUpb_Map_Begin;
    while (is_good && entries && upb_Map_Next(entries, &key, &value, &at))
        is_good = add_value(r, &parts[0], &column->children.items[0], key) &&
                  add_value(r, &parts[1], &column->children.items[1], value);
    gs_column_end_row(column);
    return is_good;
}

/* Kept out of add_fields, whose loop then holds all that it needs in registers. */
__attribute__((noinline)) static bool add_other(reading *r, const gs_protobuf_step *step,
                                                gs_column *column, upb_MessageValue value)
{
    switch (step->operation) {
    case GS_PROTOBUF_ENUM:
        return add_enum(r, step, column, value.int32_val);
    case GS_PROTOBUF_REPEATED:
        return add_items(r, step, column, value.array_val);
    case GS_PROTOBUF_MAP:
        return add_entries(r, step, column, value.map_val);
    case GS_PROTOBUF_WRAPPER:
        return add_value(r, step->children.items, column, part_of(value.msg_val, step, 0));
    case GS_PROTOBUF_TIMESTAMP:
        return add_timestamp(r, step, column, value.msg_val);
    case GS_PROTOBUF_DATE:
        return add_date(r, step, column, value.msg_val);
    case GS_PROTOBUF_DECIMAL:
        return add_decimal(r, step, column, value.msg_val);
    case GS_PROTOBUF_JSON:
        return add_json(r, step, column, value.msg_val);
    case GS_PROTOBUF_EMPTY_MESSAGE:
        gs_column_add_value(column, &(uint8_t){1}, 1);
        return true;
    default:
        if (!add_fields(r, step, column->children.items, value.msg_val))
            return false;
        gs_column_end_row(column);
        return true;
    }
}

static inline bool add_value(reading *r, const gs_protobuf_step *step, gs_column *column,
                             upb_MessageValue value)
{
    switch (step->operation) {
    case GS_PROTOBUF_BOOL:
        gs_column_add_value(column, &(uint8_t){value.bool_val}, 1);
        return true;
    case GS_PROTOBUF_32_BITS:
        gs_column_add_int32(column, value.int32_val);
        return true;
    case GS_PROTOBUF_64_BITS:
        gs_column_add_int64(column, value.int64_val);
        return true;
    case GS_PROTOBUF_UINT32:
        gs_column_add_int64(column, value.uint32_val);
        return true;
    case GS_PROTOBUF_UINT64:
        gs_column_add_value(column, &(__int128){value.uint64_val}, sizeof(__int128));
        return true;
    case GS_PROTOBUF_BYTES:
        gs_column_add_bytes(column, (gs_bytes){value.str_val.data, value.str_val.size});
        return true;
    default:
        return add_other(r, step, column, value);
    }
}

static bool add_fields(reading *r, const gs_protobuf_step *parent, gs_column *columns,
                       const upb_Message *message)
{
    for (size_t i = 0; i < parent->children.count; i++) {
        const gs_protobuf_step *step = &parent->children.items[i];
        if (step->is_null_if_absent && !upb_Message_HasBaseField(message, step->layout))
            gs_column_add_nulls(&columns[i], 1);
        else if (!add_value(r, step, &columns[i], value_of(message, step)))
            return false;
    }
    return true;
}

/* ---- Records ---- */

static void *allocate(upb_alloc *base, void *memory, size_t old_size, size_t size,
                      size_t *actual_size)
{
    bounded_allocator *allocator = (bounded_allocator *)base;
    if (size > allocator->allowance)
        return NULL;
    allocator->allowance -= size;
    return upb_alloc_global.func(&upb_alloc_global, memory, old_size, size, actual_size);
}

static const char *explain(upb_DecodeStatus outcome)
{
    switch (outcome) {
    case kUpb_DecodeStatus_OutOfMemory:
        return too_large;
    case kUpb_DecodeStatus_BadUtf8:
        return "a string is not UTF-8";
    case kUpb_DecodeStatus_MaxDepthExceeded:
        return "the record is nested too deep";
    default:
        return "the record is cut short, or is not Protobuf";
    }
}

gs_status gs_protobuf_decode(gs_protobuf_decoder *decoder, gs_bytes record, gs_error *err)
{
    const upb_MiniTable *layout = upb_MessageDef_MiniTable(decoder->definitions.message);
    bounded_allocator allocator = {{allocate}, MAX_DECODED_BYTES};
    upb_Arena *arena = upb_Arena_Init(decoder->arena, sizeof decoder->arena, &allocator.base);
    upb_Message *message = upb_Message_New(layout, arena);
    upb_DecodeStatus outcome =
        upb_Decode(record.data, record.size, message, layout, NULL,
                   kUpb_DecodeOption_AliasString | kUpb_DecodeOption_AlwaysValidateUtf8, arena);

    reading r = {decoder->definitions.pool, MAX_DECODED_BYTES, err};
    gs_status status = GS_BAD_INPUT;
    if (outcome != kUpb_DecodeStatus_Ok)
        gs_error_set(err, "%s", explain(outcome));
    else if (add_fields(&r, &decoder->root, decoder->rows.columns.items, message))
        status = GS_OK;
    upb_Arena_Free(arena);
    if (status != GS_OK) {
        gs_batch_truncate(&decoder->rows, decoder->rows.rows);
        return status;
    }
    decoder->rows.rows++;
    decoder->weight += record.size + decoder->root.weight + (MAX_DECODED_BYTES - r.allowance);
    return GS_OK;
}

gs_status gs_protobuf_decoder_new(const gs_proto_schema *schema, gs_message_choice choice,
                                  gs_protobuf_decoder **out, gs_error *err)
{
    gs_protobuf_decoder *decoder = gs_alloc(1, sizeof *decoder);
    gs_status status = gs_protobuf_definitions_load(schema, choice, &decoder->definitions, err);
    if (status == GS_OK)
        status = gs_protobuf_steps_compile(decoder->definitions.message, &decoder->root,
                                           &decoder->rows, err);
    if (status != GS_OK)
        gs_protobuf_decoder_free(decoder);
    *out = status == GS_OK ? decoder : NULL;
    return status;
}

void gs_protobuf_decoder_free(gs_protobuf_decoder *decoder)
{
    if (!decoder)
        return;
    gs_protobuf_step_free(&decoder->root);
    gs_protobuf_definitions_free(&decoder->definitions);
    gs_batch_free(&decoder->rows);
    free(decoder);
}

const gs_batch *gs_protobuf_decoder_rows(const gs_protobuf_decoder *decoder)
{
    return &decoder->rows;
}

bool gs_protobuf_decoder_is_full(const gs_protobuf_decoder *decoder)
{
    return decoder->weight > FULL_BATCH_BYTES;
}

gs_batch gs_protobuf_decoder_take(gs_protobuf_decoder *decoder)
{
    decoder->weight = 0;
    return gs_collected_rows_take(&decoder->rows);
}
