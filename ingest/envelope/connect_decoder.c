#include "ingest/envelope/connect_decoder.h"

#include "core/json.h"
#include "core/timestamp.h"
#include "core/type_inference.h"
#include "ingest/avro/logical.h"
#include "ingest/envelope/json_object.h"
#include "ingest/json/decoder.h"
#include "io/base64.h"

#include <math.h>

#define CONNECT "org.apache.kafka.connect.data."
#define DEBEZIUM "io.debezium."

typedef enum {
    READ_BOOLEAN,
    READ_INT,
    READ_LONG,
    READ_DOUBLE,
    READ_TIME, /* or a timestamp, as a count of units */
    READ_TIME_TEXT,
    READ_STRING,
    READ_BYTES,
    READ_DECIMAL,
    READ_SCALED_DECIMAL, /* each value has its own scale */
} reading;

typedef struct {
    const char *type, *name;
    reading how;
    gs_kind kind;
    int64_t unit_us;
} connect_type;

/* Those with a name come first. Decimals are text, which holds every digit, until the table gives
 * them a type. */
static const connect_type types[] = {
    {"int32", CONNECT "Date", READ_INT, GS_DATE, 0},
    {"int32", CONNECT "Time", READ_TIME, GS_TIME, 1000},
    {"int64", CONNECT "Timestamp", READ_TIME, GS_TIMESTAMP_UTC, 1000},
    {"bytes", CONNECT "Decimal", READ_DECIMAL, GS_STRING, 0},
    {"int32", DEBEZIUM "time.Date", READ_INT, GS_DATE, 0},
    {"int32", DEBEZIUM "time.Time", READ_TIME, GS_TIME, 1000},
    {"int64", DEBEZIUM "time.Timestamp", READ_TIME, GS_TIMESTAMP, 1000},
    {"int64", DEBEZIUM "time.MicroTimestamp", READ_TIME, GS_TIMESTAMP, 1},
    {"string", DEBEZIUM "time.ZonedTimestamp", READ_TIME_TEXT, GS_TIMESTAMP_UTC, 0},
    {"struct", DEBEZIUM "data.VariableScaleDecimal", READ_SCALED_DECIMAL, GS_STRING, 0},
    {"boolean", NULL, READ_BOOLEAN, GS_BOOL, 0},
    {"int8", NULL, READ_INT, GS_INT32, 0},
    {"int16", NULL, READ_INT, GS_INT32, 0},
    {"int32", NULL, READ_INT, GS_INT32, 0},
    {"int64", NULL, READ_LONG, GS_INT64, 0},
    {"float", NULL, READ_DOUBLE, GS_FLOAT64, 0},
    {"double", NULL, READ_DOUBLE, GS_FLOAT64, 0},
    {"string", NULL, READ_STRING, GS_STRING, 0},
    {"bytes", NULL, READ_BYTES, GS_BINARY, 0},
};

typedef struct {
    const connect_type *type;
    int32_t scale;
} declared_field;

struct gs_connect_decoder {
    gs_json_decoder *all; /* the members, declared or not */
    gs_batch declared;
    GS_LIST(declared_field) fields; /* one for each of its columns */
    gs_json_object payload, decimal;
    gs_buffer unscaled;
};

/* ---- The schema ---- */

static const connect_type *type_of(const json_t *field)
{
    for (const connect_type *type = types; type < types + GS_COUNT(types); type++)
        if (strcmp(type->type, gs_json_text(field, "type")) == 0 &&
            (!type->name || strcmp(type->name, gs_json_text(field, "name")) == 0))
            return type;
    return NULL;
}

static void declare(gs_connect_decoder *decoder, const json_t *field)
{
    const connect_type *type = type_of(field);
    const char *name = gs_json_text(field, "field"),
               *scale = gs_json_text(json_object_get(field, "parameters"), "scale");
    if (!type || !*name || gs_batch_find(&decoder->declared, name))
        return;
    *gs_list_add(&decoder->fields) = (declared_field){type, (int32_t)strtol(scale, NULL, 10)};
    gs_batch_add(&decoder->declared, name, type->kind)->guessed =
        type->how == READ_DECIMAL || type->how == READ_SCALED_DECIMAL;
}

static const json_t *find_field(const json_t *schema, const char *name)
{
    const json_t *fields = json_object_get(schema, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (strcmp(gs_json_text(json_array_get(fields, i), "field"), name) == 0)
            return json_array_get(fields, i);
    return NULL;
}

gs_connect_decoder *gs_connect_decoder_new(gs_bytes schema, const char *field)
{
    gs_connect_decoder *decoder = gs_alloc(1, sizeof *decoder);
    decoder->all = gs_json_decoder_new();
    json_t *whole = gs_json_parse(schema);
    const json_t *fields = json_object_get(field ? find_field(whole, field) : whole, "fields");
    for (size_t i = 0; i < GS_MIN(json_array_size(fields), (size_t)GS_MAX_COLUMNS / 2); i++)
        declare(decoder, json_array_get(fields, i));
    json_decref(whole);
    return decoder;
}

/* ---- Values. Each function is false if the value is not of its type. ---- */

static bool add_decimal(gs_connect_decoder *decoder, gs_column *column, gs_bytes encoded,
                        int64_t scale)
{
    decoder->unscaled.size = 0;
    return encoded.data && scale == (int32_t)scale &&
           gs_base64_decode(&decoder->unscaled, encoded) &&
           !gs_avro_add_decimal(column, gs_buffer_bytes(&decoder->unscaled), (int32_t)scale);
}

/* PostgreSQL's infinity comes as a number that no calendar has, or as that word. */
static void add_time(gs_column *column, bool is_finite, int64_t time_us)
{
    const int64_t year_1_us = -62135596800 * GS_SECOND_US,
                  year_10000_us = 253402300800 * GS_SECOND_US;
    if (is_finite && time_us >= year_1_us && time_us < year_10000_us)
        gs_column_add_int64(column, time_us);
    else
        gs_column_add_nulls(column, 1);
}

static bool add_from_integer(const declared_field *field, gs_column *column, int64_t value)
{
    int64_t time_us;
    bool is_finite = !__builtin_mul_overflow(value, field->type->unit_us, &time_us);
    switch (field->type->how) {
    case READ_INT:
        gs_column_add_int32(column, (int32_t)value);
        return value == (int32_t)value;
    case READ_LONG:
        gs_column_add_int64(column, value);
        return true;
    case READ_DOUBLE:
        gs_column_add_double(column, (double)value);
        return true;
    case READ_TIME:
        add_time(column, is_finite, time_us);
        return column->type.kind != GS_TIME || (time_us >= 0 && time_us < GS_DAY_US);
    default:
        return false;
    }
}

static bool add_from_text(gs_connect_decoder *decoder, const declared_field *field,
                          gs_column *column, gs_bytes text)
{
    int64_t time_us = 0;
    switch (field->type->how) {
    case READ_STRING:
        gs_column_add_bytes(column, text);
        return true;
    case READ_BYTES: {
        bool is_decoded = gs_base64_decode(&column->values, text);
        gs_column_end_row(column);
        return is_decoded;
    }
    case READ_TIME_TEXT: {
        bool is_finite = gs_timestamp_parse(text, &time_us);
        add_time(column, is_finite, time_us);
        return is_finite || memmem(text.data, text.size, "infinity", strlen("infinity"));
    }
    case READ_DOUBLE: { /* Connect quotes NaN and Infinity */
        double value = NAN;
        bool is_known =
            gs_bytes_equal(text, gs_bytes_of("NaN")) || gs_text_to_infinity(text, &value);
        gs_column_add_double(column, value);
        return is_known;
    }
    case READ_DECIMAL:
        return add_decimal(decoder, column, text, field->scale);
    case READ_SCALED_DECIMAL:
        gs_json_object_parse(&decoder->decimal, text, &(gs_error){0});
        return add_decimal(decoder, column, gs_json_object_text(&decoder->decimal, "value"),
                           gs_json_object_integer(&decoder->decimal, "scale"));
    default:
        return false;
    }
}

static bool add_member(gs_connect_decoder *decoder, const declared_field *field, gs_column *column,
                       const gs_json_member *member)
{
    reading how = field->type->how;
    gs_json_kind kind = member ? member->kind : GS_JSON_NULL;
    bool is_number = kind == GS_JSON_INTEGER || kind == GS_JSON_REAL;
    if (kind == GS_JSON_NULL)
        gs_column_add_nulls(column, 1);
    else if (is_number && how == READ_DECIMAL) /* with decimal.format=NUMERIC */
        gs_column_add_bytes(column, (gs_bytes){member->text, member->text_size});
    else if (kind == GS_JSON_REAL && how == READ_DOUBLE)
        gs_column_add_double(column, member->real);
    else if (kind == GS_JSON_BOOLEAN && how == READ_BOOLEAN)
        gs_column_add_value(column, &(uint8_t){(uint8_t)member->integer}, 1);
    else if (kind == GS_JSON_INTEGER)
        return add_from_integer(field, column, member->integer);
    else
        return kind == GS_JSON_TEXT &&
               add_from_text(decoder, field, column, (gs_bytes){member->text, member->text_size});
    return true;
}

/* ---- Rows ---- */

static gs_status add_declared(gs_connect_decoder *decoder, gs_bytes payload, gs_error *err)
{
    gs_status status = gs_json_object_parse(&decoder->payload, payload, err);
    for (size_t i = 0; status == GS_OK && i < decoder->fields.count; i++) {
        const declared_field *field = &decoder->fields.items[i];
        gs_column *column = &decoder->declared.columns.items[i];
        if (!add_member(decoder, field, column,
                        gs_json_object_find(&decoder->payload, column->name)))
            status =
                gs_fail(err, GS_BAD_INPUT, "\"%.200s\" is not the %s that its schema declares",
                        column->name, field->type->name ? field->type->name : field->type->type);
    }
    return status;
}

gs_status gs_connect_decode(gs_connect_decoder *decoder, gs_bytes payload, gs_error *err)
{
    gs_status status = decoder->fields.count > 0 ? add_declared(decoder, payload, err) : GS_OK;
    if (status == GS_OK)
        status = gs_json_decode(decoder->all, payload, err);
    if (status == GS_OK)
        decoder->declared.rows++;
    else
        gs_batch_truncate(&decoder->declared, decoder->declared.rows);
    return status;
}

bool gs_connect_decoder_is_full(const gs_connect_decoder *decoder)
{
    return gs_json_decoder_is_full(decoder->all);
}

gs_batch gs_connect_decoder_finish(gs_connect_decoder *decoder)
{
    gs_batch rows = gs_json_decoder_take(decoder->all);
    for (size_t i = 0; i < decoder->declared.columns.count; i++) {
        gs_column *typed = &decoder->declared.columns.items[i],
                  *guessed = gs_batch_find(&rows, typed->name);
        if (guessed)
            gs_column_free(guessed);
        *(guessed ? guessed : gs_list_add(&rows.columns)) = *typed;
    }
    free(decoder->declared.columns.items);
    free(decoder->fields.items);
    gs_json_decoder_free(decoder->all);
    gs_json_object_free(&decoder->payload);
    gs_json_object_free(&decoder->decimal);
    gs_buffer_free(&decoder->unscaled);
    free(decoder);
    return rows;
}
