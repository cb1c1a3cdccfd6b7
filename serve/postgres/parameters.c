#include "serve/postgres/parameters.h"

#include "core/number.h"
#include "core/text.h"
#include "io/duckdb/quoting.h"
#include "query/sql/tokens.h"
#include "serve/postgres/types.h"

#include <inttypes.h>

enum {
    MAX_DECIMAL_DIGITS = 38,

    /* An open $1 is described as $v1_PLACE, or as $i1_PLACE if an item stands in for an array.
     * DuckDB would give up on a parameter whose uses imply different types. */
    VALUE_MARK = 'v',
    ITEM_MARK = 'i',
};

/* ---- From binary values to their text ---- */

static void append_hexadecimal(gs_buffer *out, gs_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        gs_buffer_printf(out, "%02x", (uint8_t)bytes.data[i]);
}

static void take_numeric(gs_pg_reader *value, gs_buffer *out)
{
    int64_t count = gs_pg_take_integer(value, 2), weight = gs_pg_take_integer(value, 2);
    uint16_t sign = (uint16_t)gs_pg_take_integer(value, 2);
    gs_pg_take_integer(value, 2);
    if (sign != GS_PG_POSITIVE && sign != GS_PG_NEGATIVE) {
        gs_buffer_printf(out, "%s", sign == 0xD000 ? "inf" : sign == 0xF000 ? "-inf" : "nan");
        return;
    }
    gs_buffer_printf(out, "%s0", sign == GS_PG_NEGATIVE ? "-" : "");
    for (int64_t i = 0; i < count && !value->is_short; i++)
        gs_buffer_printf(out, "%04u", (uint16_t)gs_pg_take_integer(value, 2));
    gs_buffer_printf(out, "e%" PRId64, 4 * (weight + 1 - count));
}

static void append_instant(gs_buffer *out, int64_t since_epoch, int64_t unit_us)
{
    int64_t time_us;
    if (__builtin_mul_overflow(since_epoch, unit_us, &time_us) || time_us == INT64_MIN ||
        __builtin_add_overflow(time_us, GS_PG_EPOCH_US, &time_us))
        gs_buffer_printf(out, "%sinfinity", since_epoch < 0 ? "-" : "");
    else
        gs_buffer_printf(out, "%s", gs_timestamp_format(time_us).text);
}

static void append_fixed_width(gs_buffer *out, uint32_t oid, int64_t bits)
{
    union {
        int64_t bits;
        double real;
    } wide = {bits};
    union {
        int32_t bits;
        float real;
    } narrow = {(int32_t)bits};
    if (oid == GS_PG_FLOAT8)
        gs_number_append_double(out, wide.real);
    else if (oid == GS_PG_FLOAT4)
        gs_number_append_float(out, narrow.real);
    else if (oid == GS_PG_DATE || oid == GS_PG_TIMESTAMP || oid == GS_PG_TIMESTAMPTZ)
        append_instant(out, bits, oid == GS_PG_DATE ? GS_DAY_US : 1);
    else if (oid == GS_PG_TIME)
        gs_buffer_printf(out, "%02" PRId64 ":%02" PRId64 ":%02" PRId64 ".%06" PRId64,
                         bits / GS_HOUR_US, bits / GS_SECOND_US / 60 % 60, bits / GS_SECOND_US % 60,
                         bits % GS_SECOND_US);
    else
        gs_number_append_int64(out, oid == GS_PG_OID ? (uint32_t)bits : bits);
}

static bool append_as_text(gs_buffer *out, const gs_pg_type *type, gs_bytes binary)
{
    gs_pg_reader value = {.rest = binary};
    if (type->oid == GS_PG_NUMERIC) {
        take_numeric(&value, out);
    } else if (type->oid == GS_PG_INTERVAL) {
        gs_buffer_printf(out, "%" PRId64 " microseconds ", gs_pg_take_integer(&value, 8));
        gs_buffer_printf(out, "%" PRId64 " days ", gs_pg_take_integer(&value, 4));
        gs_buffer_printf(out, "%" PRId64 " months", gs_pg_take_integer(&value, 4));
    } else if (type->oid == GS_PG_BYTEA || type->oid == GS_PG_UUID) {
        gs_buffer_printf(out, "%s", type->oid == GS_PG_BYTEA ? "\\x" : "");
        append_hexadecimal(out, gs_pg_take_bytes(&value, binary.size));
    } else if (type->size > 0) {
        append_fixed_width(out, type->oid, gs_pg_take_integer(&value, (size_t)type->size));
    } else {
        gs_buffer_append(out, gs_pg_take_bytes(&value, binary.size).data, binary.size);
    }
    return !value.is_short && value.rest.size == 0;
}

/* ---- Constants ---- */

/* DuckDB knows the others by PostgreSQL's names. */
static const char *cast_name(const gs_pg_type *type)
{
    return type->category == 'S' || type->oid == GS_PG_JSON ? "text" : type->name;
}

/* As a decimal with the digits that it needs. False if no decimal holds it. */
static bool append_decimal(gs_buffer *sql, gs_bytes text)
{
    gs_number number;
    gs_int128 unscaled;
    for (int scale = 0; scale <= MAX_DECIMAL_DIGITS && gs_number_scan(text, &number); scale++) {
        if (!gs_number_to_decimal(&number, MAX_DECIMAL_DIGITS, scale, &unscaled))
            continue;
        int digits = 1;
        for (gs_int128 rest = unscaled; (rest /= 10) != 0;)
            digits++;
        gs_buffer_printf(sql, "'");
        gs_number_append_decimal(sql, unscaled, scale);
        gs_buffer_printf(sql, "'::decimal(%d, %d)", GS_MAX(digits, scale), scale);
        return true;
    }
    return false;
}

/* A string, or a value of an open type, gets no cast, so that DuckDB reads it as its place needs.
 */
static bool append_text_constant(gs_buffer *sql, const gs_pg_type *type, gs_bytes text)
{
    bool is_bytea = type && type->oid == GS_PG_BYTEA;
    if (!gs_text_is_utf8(text) || (text.size > 0 && memchr(text.data, 0, text.size)))
        return false;
    if (is_bytea && text.size >= 2 && memcmp(text.data, "\\x", 2) == 0) {
        gs_buffer_printf(sql, "from_hex(");
        gs_sql_append_string(sql, (gs_bytes){text.data + 2, text.size - 2});
        gs_buffer_printf(sql, ")");
        return true;
    }
    bool is_numeric = type && type->oid == GS_PG_NUMERIC;
    if (is_numeric && append_decimal(sql, text))
        return true;
    gs_sql_append_string(sql, text);
    if (type && type->category != 'S')
        gs_buffer_printf(sql, "::%s", is_numeric ? "double" : cast_name(type));
    return true;
}

/* An expression over a constant null would lose its type, and so differ from its description.
 * An array is spared, since ANY would take the subquery for its items. */
static void append_null(gs_buffer *sql, const gs_pg_type *type, bool is_array)
{
    if (type)
        gs_buffer_printf(sql, is_array ? "NULL::%s[]" : "(SELECT NULL::%s)", cast_name(type));
    else
        gs_buffer_printf(sql, "NULL");
}

static bool append_scalar(gs_buffer *sql, const gs_pg_type *type, gs_bytes value, bool is_binary)
{
    if (!value.data) {
        gs_buffer_printf(sql, "NULL");
        return true;
    }
    if (!is_binary)
        return append_text_constant(sql, type, value);
    gs_buffer text = {0};
    bool is_valid = type && append_as_text(&text, type, value) &&
                    append_text_constant(sql, type, gs_buffer_bytes(&text));
    gs_buffer_free(&text);
    return is_valid;
}

static bool append_binary_items(gs_buffer *sql, const gs_pg_type *type, gs_bytes value)
{
    gs_pg_reader array = {.rest = value};
    int64_t dimensions = gs_pg_take_integer(&array, 4);
    gs_pg_take_bytes(&array, dimensions == 0 ? 8 : 16);
    bool is_valid = dimensions == 0 || dimensions == 1;
    while (is_valid && array.rest.size > 0 && !array.is_short) {
        is_valid = append_scalar(sql, type, gs_pg_take_value(&array), true);
        gs_buffer_append(sql, ",", 1);
    }
    return is_valid && !array.is_short;
}

/* Moves past one item of an array such as {1,"a \"b\"",NULL}, up to its comma or `end`. */
static gs_bytes take_item(const char **at, const char *end, gs_buffer *item)
{
    bool is_in_quotes = false, is_quoted = false;
    item->size = 0;
    gs_buffer_reserve(item, 0);
    for (; *at < end && (is_in_quotes || **at != ','); ++*at) {
        if (**at == '"') {
            is_in_quotes = !is_in_quotes;
            is_quoted = true;
        } else if (is_in_quotes || **at != ' ' || (item->size > 0 && !is_quoted)) {
            *at += **at == '\\' && *at + 1 < end;
            gs_buffer_append(item, *at, 1);
        }
    }
    if (is_quoted)
        return gs_buffer_bytes(item);
    gs_bytes bare = gs_text_trim(gs_buffer_bytes(item));
    return gs_text_is_word(bare, "null") ? (gs_bytes){0} : bare;
}

static bool append_text_items(gs_buffer *sql, const gs_pg_type *type, gs_bytes value)
{
    if (value.size < 2 || value.data[0] != '{' || value.data[1] == '{' ||
        value.data[value.size - 1] != '}')
        return false;
    gs_buffer item = {0};
    bool is_valid = true;
    for (const char *at = value.data + 1, *end = at + value.size - 2; is_valid && at < end; at++) {
        is_valid = append_scalar(sql, type, take_item(&at, end, &item), false);
        gs_buffer_append(sql, ",", 1);
    }
    gs_buffer_free(&item);
    return is_valid;
}

/* `wants_array` settles an open type. */
static bool append_constant(gs_buffer *sql, uint32_t oid, bool wants_array, gs_bytes value,
                            bool is_binary)
{
    const gs_pg_type *type = gs_pg_type_find(oid);
    bool is_array = type ? type->array_oid == oid : wants_array, is_valid = true;
    gs_buffer_append(sql, "(", 1);
    if (!value.data) {
        append_null(sql, type, is_array);
    } else if (is_array) {
        gs_buffer_append(sql, "[", 1);
        is_valid = (is_binary ? append_binary_items : append_text_items)(sql, type, value);
        sql->size -= sql->data[sql->size - 1] == ',';
        gs_buffer_append(sql, "]", 1);
    } else {
        is_valid = append_scalar(sql, type, value, is_binary);
    }
    gs_buffer_append(sql, ")", 1);
    return is_valid;
}

/* ---- Statements ---- */

typedef struct {
    gs_bytes before;     /* the SQL since the last placeholder */
    size_t number;       /* from 1; 0 at the end of the SQL */
    gs_bytes quantifier; /* the word in "= ANY($1)", within `before`; empty if there is none */
} placeholder;

static placeholder take_placeholder(const char **sql)
{
    const char *start = *sql;
    gs_token second_last = {0}, last = {0};
    for (gs_token next; (next = gs_token_after_space(*sql)).kind != GS_TOKEN_END;) {
        *sql = gs_token_end(next);
        if (gs_token_is_symbol(next, '$') && **sql >= '1' && **sql <= '9') {
            gs_bytes word = second_last.text;
            bool is_quantified = gs_token_is_symbol(last, '(') && word.size > 0 &&
                                 (gs_text_is_word(word, "any") || gs_text_is_word(word, "all"));
            return (placeholder){{start, (size_t)(next.text.data - start)},
                                 strtoul(*sql, (char **)sql, 10),
                                 is_quantified ? word : (gs_bytes){0}};
        }
        second_last = last;
        last = next;
    }
    return (placeholder){.before = gs_bytes_of(start)};
}

gs_status gs_pg_count_parameters(const char *sql, gs_pg_oids *types, gs_pg_error *err)
{
    for (size_t number; (number = take_placeholder(&sql).number) > 0;) {
        if (number > UINT16_MAX)
            return gs_pg_fail(err, GS_PG_NO_SUCH_PARAMETER, "there is no parameter $%zu", number);
        while (types->count < number)
            *gs_list_add(types) = 0;
    }
    return GS_OK;
}

gs_status gs_pg_bind_parameters(const char *sql, const gs_pg_oids *types, const gs_pg_message *bind,
                                size_t max_bytes, gs_buffer *out, gs_pg_error *err)
{
    if (bind->parameters.count != types->count)
        return gs_pg_fail(err, GS_PG_PROTOCOL_VIOLATION,
                          "the statement has %zu parameters, and was given %zu", types->count,
                          bind->parameters.count);
    for (;;) {
        placeholder next = take_placeholder(&sql);
        gs_buffer_append(out, next.before.data, next.before.size);
        if (out->size > max_bytes)
            return gs_pg_fail(err, GS_PG_PAST_LIMIT,
                              "with its parameters, a statement may have %zu bytes "
                              "(server.limits.body)",
                              max_bytes);
        if (next.number == 0)
            return GS_OK;
        size_t i = next.number - 1;
        if (!append_constant(out, types->items[i], next.quantifier.size > 0,
                             bind->parameters.items[i],
                             gs_pg_is_binary(&bind->parameter_formats, i)))
            return gs_pg_fail(err, GS_PG_BAD_VALUE,
                              "cannot read parameter $%zu as a value of the type with OID %u",
                              next.number, types->items[i]);
    }
}

/* Some functions need a constant number or text, and most of those take these. */
static void append_sample(gs_buffer *sql, uint32_t oid, bool is_cast)
{
    const gs_pg_type *type = gs_pg_type_find(oid);
    char category = type && type->oid == oid ? type->category : '\0';
    gs_bytes sample = category == 'N'               ? gs_bytes_of("1")
                      : category == 'S' && !is_cast ? gs_bytes_of("day")
                                                    : (gs_bytes){0};
    append_constant(sql, oid, false, sample, false);
}

/* DuckDB infers nothing from "= ANY($1)", but does from "= ($1)". */
static void append_open(gs_buffer *sql, placeholder open, bool is_alone)
{
    gs_bytes word = open.quantifier;
    bool is_item = word.size > 0 && is_alone;
    if (is_item)
        memset(sql->data + sql->size - (open.before.data + open.before.size - word.data), ' ',
               word.size);
    gs_buffer_printf(sql, "($%c%zu_%zu)", is_item ? ITEM_MARK : VALUE_MARK, open.number, sql->size);
}

void gs_pg_sample_parameters(const char *sql, const gs_pg_oids *types, gs_buffer *out)
{
    for (;;) {
        placeholder next = take_placeholder(&sql);
        gs_buffer_append(out, next.before.data, next.before.size);
        if (next.number == 0)
            return;
        gs_token after = gs_token_after_space(sql);
        /* DuckDB stops inferring at the first use that implies no type, such as "$1 IS NULL". */
        if (gs_text_is_word(after.text, "is"))
            append_sample(out, 0, false);
        else if (types->items[next.number - 1] == 0)
            append_open(out, next, gs_token_is_symbol(after, ')'));
        else
            append_sample(out, types->items[next.number - 1], gs_token_is_symbol(after, ':'));
    }
}

void gs_pg_settle_parameter(gs_pg_oids *types, const char *name, uint32_t type)
{
    size_t place = *name ? strtoul(name + 1, NULL, 10) - 1 : SIZE_MAX;
    if (place < types->count && (types->items[place] == 0 || types->items[place] == GS_PG_TEXT))
        types->items[place] = *name == ITEM_MARK ? gs_pg_type_find(type)->array_oid : type;
}
