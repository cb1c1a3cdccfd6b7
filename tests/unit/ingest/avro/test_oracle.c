/* The decoder against Avro C, on random schemas, random records and damaged ones. */
#include "ingest/avro/decoder.h"
#include "tests/unit/support/check.h"

#include <avro.h>

static void must(int avro_result)
{
    if (avro_result != 0)
        abort();
}

/* ---- Random schemas ---- */

static const char *const primitives[] = {"boolean", "int",    "long", "float",
                                         "double",  "string", "bytes"};

enum {
    FIXED = GS_COUNT(primitives),
    ENUM,
    REFERENCE,
    RECORD,
    ARRAY,
    MAP,
    UNION,
};

typedef struct {
    gs_random *random;
    gs_buffer json;
    unsigned names, last_record;
} schema_maker;

static void add_type(schema_maker *maker, uint64_t shape, int depth);

static uint64_t any_shape(schema_maker *maker, int depth)
{
    return gs_random_below(maker->random, depth > 0 ? UNION + 4 : RECORD);
}

static void add_record(schema_maker *maker, int depth)
{
    unsigned name = ++maker->names;
    gs_buffer_printf(&maker->json,
                     "{\"type\":\"record\",\"name\":\"R%u\",\"namespace\":\"n\",\"fields\":[",
                     name);
    for (uint64_t i = 0, count = 1 + gs_random_below(maker->random, 5); i < count; i++) {
        gs_buffer_printf(&maker->json, "%s{\"name\":\"f%d\",\"type\":", i ? "," : "", (int)i);
        add_type(maker, any_shape(maker, depth), depth - 1);
        gs_buffer_printf(&maker->json, "}");
    }
    gs_buffer_printf(&maker->json, "]}");
    if (depth <= 0)
        maker->last_record = name;
}

static void add_union(schema_maker *maker, int depth)
{
    uint64_t count = 1 + gs_random_below(maker->random, 3);
    uint64_t null_at = gs_random_below(maker->random, count + 2);
    uint64_t first = gs_random_below(maker->random, UNION);
    gs_buffer_printf(&maker->json, "[");
    for (uint64_t i = 0; i < count; i++) {
        gs_buffer_printf(&maker->json, "%s%s", i ? "," : "", i == null_at ? "\"null\"," : "");
        uint64_t shape = (first + i) % UNION;
        add_type(maker, shape == REFERENCE ? ENUM : shape, depth - 1);
    }
    gs_buffer_printf(&maker->json, "%s]", null_at == count ? ",\"null\"" : "");
}

static void add_type(schema_maker *maker, uint64_t shape, int depth)
{
    gs_buffer *json = &maker->json;
    if (shape < FIXED) {
        gs_buffer_printf(json, "\"%s\"", primitives[shape]);
    } else if (shape == FIXED) {
        gs_buffer_printf(json, "{\"type\":\"fixed\",\"name\":\"F%u\",\"size\":%d}", ++maker->names,
                         1 + (int)gs_random_below(maker->random, 20));
    } else if (shape == REFERENCE && maker->last_record) {
        gs_buffer_printf(json, "\"%sR%u\"", maker->names % 2 ? "n." : "", maker->last_record);
    } else if (shape <= REFERENCE) {
        gs_buffer_printf(json,
                         "{\"type\":\"enum\",\"name\":\"E%u\",\"symbols\":[\"A\",\"BB\",\"c\"]}",
                         ++maker->names);
    } else if (shape == RECORD) {
        add_record(maker, depth);
    } else if (shape < UNION) {
        gs_buffer_printf(json, shape == MAP ? "{\"type\":\"map\",\"values\":"
                                            : "{\"type\":\"array\",\"items\":");
        add_type(maker, any_shape(maker, depth), depth - 1);
        gs_buffer_printf(json, "}");
    } else {
        add_union(maker, depth);
    }
}

/* ---- Random values ---- */

static void fill(gs_random *random, avro_value_t *value);

static void fill_children(gs_random *random, avro_value_t *value)
{
    avro_type_t type = avro_value_get_type(value);
    size_t count = gs_random_below(random, 4);
    if (type == AVRO_RECORD)
        must(avro_value_get_size(value, &count));
    for (size_t i = 0; i < count; i++) {
        avro_value_t child;
        if (type == AVRO_RECORD)
            must(avro_value_get_by_index(value, i, &child, NULL));
        else if (type == AVRO_ARRAY)
            must(avro_value_append(value, &child, NULL));
        else
            must(avro_value_add(value, &"key"[i], &child, NULL, NULL));
        fill(random, &child);
    }
}

static void fill(gs_random *random, avro_value_t *value)
{
    static const char *const texts[] = {"", "a", "Cork City", "Чукотка",
                                        "a long text that ends in 地名🌍"};
    uint64_t noise[3] = {gs_random_next(random), gs_random_next(random), gs_random_next(random)};
    int64_t whole = (int64_t)noise[0] >> noise[1] % 64;
    avro_schema_t schema = avro_value_get_schema(value);
    avro_value_t branch;
    switch (avro_value_get_type(value)) {
    case AVRO_NULL:
        break;
    case AVRO_BOOLEAN:
        avro_value_set_boolean(value, (int)(noise[0] % 2));
        break;
    case AVRO_INT32:
        avro_value_set_int(value, (int32_t)whole);
        break;
    case AVRO_INT64:
        avro_value_set_long(value, whole);
        break;
    case AVRO_FLOAT:
        avro_value_set_float(value, (float)whole / 7);
        break;
    case AVRO_DOUBLE:
        avro_value_set_double(value, (double)whole / 7);
        break;
    case AVRO_STRING:
        avro_value_set_string(value, texts[noise[0] % GS_COUNT(texts)]);
        break;
    case AVRO_BYTES:
        avro_value_set_bytes(value, noise, noise[0] % sizeof noise);
        break;
    case AVRO_FIXED:
        avro_value_set_fixed(value, noise, (size_t)avro_schema_fixed_size(schema));
        break;
    case AVRO_ENUM:
        avro_value_set_enum(value, (int)(noise[0] % 3));
        break;
    case AVRO_UNION:
        must(avro_value_set_branch(value, (int)(noise[0] % avro_schema_union_size(schema)),
                                   &branch));
        fill(random, &branch);
        break;
    default:
        fill_children(random, value);
    }
}

/* ---- Comparing ---- */

static void compare(avro_value_t *value, const gs_column *column, size_t row);

static void compare_fields(avro_value_t *record, const gs_columns *columns, size_t row)
{
    size_t count = 0;
    must(avro_value_get_size(record, &count));
    assert_int_equal(count, columns->count);
    for (size_t i = 0; i < count; i++) {
        avro_value_t field;
        const char *name = "";
        must(avro_value_get_by_index(record, i, &field, &name));
        assert_string_equal(columns->items[i].name, name);
        compare(&field, &columns->items[i], row);
    }
}

/* Avro C merges a map's equal keys and cuts them at a NUL, which damage can bring about. */
static bool has_plain_keys(const gs_column *keys, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        gs_bytes key = gs_column_bytes(keys, i);
        for (size_t j = first; j < i; j++)
            if (gs_bytes_equal(key, gs_column_bytes(keys, j)))
                return false;
        if (memchr(key.data, '\0', key.size))
            return false;
    }
    return true;
}

static void compare_items(avro_value_t *value, const gs_column *column, size_t row)
{
    size_t first = (size_t)gs_column_offsets(column)[row], count = 0;
    size_t end = (size_t)gs_column_offsets(column)[row + 1];
    const gs_column *children = column->children.items;
    bool is_map = column->type.kind == GS_MAP;
    if (is_map && !has_plain_keys(children, first, end))
        return;
    must(avro_value_get_size(value, &count));
    assert_int_equal(end - first, count);
    for (size_t i = 0; i < count; i++) {
        avro_value_t item;
        const char *key = "";
        must(avro_value_get_by_index(value, i, &item, &key));
        if (is_map)
            assert_true(gs_bytes_equal(gs_column_bytes(children, first + i), gs_bytes_of(key)));
        compare(&item, &children[is_map], first + i);
    }
}

static void compare_union(avro_value_t *value, const gs_column *column, size_t row)
{
    avro_value_t branch;
    must(avro_value_get_current_branch(value, &branch));
    avro_schema_t schema = avro_value_get_schema(value);
    size_t typed = 0;
    for (size_t i = 0; i < avro_schema_union_size(schema); i++)
        typed += !is_avro_null(avro_schema_union_branch(schema, (int)i));
    if (avro_value_get_type(&branch) != AVRO_NULL && typed > 1 && column->type.kind == GS_STRUCT) {
        const char *name = avro_schema_type_name(avro_value_get_schema(&branch));
        const gs_column *member = gs_columns_find(&column->children, name);
        assert_non_null(member);
        assert_false(gs_column_is_null(column, row));
        for (const gs_column *other = column->children.items; typed-- > 0; other++)
            assert_int_equal(gs_column_is_null(other, row), other != member);
        column = member;
    }
    compare(&branch, column, row);
}

static void compare_real(double expected, const gs_column *column, size_t row)
{
    double found = column->type.kind == GS_FLOAT32 ? gs_column_values(column, float)[row]
                                                   : gs_column_values(column, double)[row];
    assert_memory_equal(&found, &expected, sizeof found);
}

static void compare_whole(int64_t expected, const gs_column *column, size_t row)
{
    if (column->type.kind == GS_FLOAT64)
        compare_real((double)expected, column, row);
    else if (column->type.kind == GS_INT32)
        assert_int_equal(gs_column_values(column, int32_t)[row], expected);
    else
        assert_int_equal(gs_column_values(column, int64_t)[row], expected);
}

static void compare(avro_value_t *value, const gs_column *column, size_t row)
{
    avro_type_t type = avro_value_get_type(value);
    assert_true(row < column->rows);
    if (type != AVRO_UNION)
        assert_int_equal(gs_column_is_null(column, row), type == AVRO_NULL);
    int small;
    int64_t whole;
    float narrow;
    double real;
    gs_bytes bytes = {0};
    switch (type) {
    case AVRO_NULL:
        return;
    case AVRO_BOOLEAN:
        must(avro_value_get_boolean(value, &small));
        assert_int_equal(gs_column_values(column, uint8_t)[row], small);
        return;
    case AVRO_INT32:
        must(avro_value_get_int(value, &small));
        compare_whole(small, column, row);
        return;
    case AVRO_INT64:
        must(avro_value_get_long(value, &whole));
        compare_whole(whole, column, row);
        return;
    case AVRO_FLOAT:
        must(avro_value_get_float(value, &narrow));
        compare_real(narrow, column, row);
        return;
    case AVRO_DOUBLE:
        must(avro_value_get_double(value, &real));
        compare_real(real, column, row);
        return;
    case AVRO_FIXED:
        must(avro_value_get_fixed(value, (const void **)&bytes.data, &bytes.size));
        assert_int_equal(gs_type_width(column->type), bytes.size);
        assert_memory_equal(column->values.data + row * bytes.size, bytes.data, bytes.size);
        return;
    case AVRO_UNION:
        compare_union(value, column, row);
        return;
    case AVRO_RECORD:
        compare_fields(value, &column->children, row);
        return;
    case AVRO_STRING:
        must(avro_value_get_string(value, &bytes.data, &bytes.size));
        bytes.size--;
        break;
    case AVRO_BYTES:
        must(avro_value_get_bytes(value, (const void **)&bytes.data, &bytes.size));
        break;
    case AVRO_ENUM:
        must(avro_value_get_enum(value, &small));
        bytes = gs_bytes_of(avro_schema_enum_get(avro_value_get_schema(value), small));
        break;
    default:
        compare_items(value, column, row);
        return;
    }
    assert_true(gs_bytes_equal(gs_column_bytes(column, row), bytes));
}

/* ---- The property ---- */

/* In a block of its own size, so that a read past its end is caught. */
static gs_bytes random_record(gs_random *random, avro_value_t *value, bool damaged)
{
    avro_value_reset(value);
    fill(random, value);
    size_t size;
    avro_value_sizeof(value, &size);
    char *data = gs_alloc(size, 1);
    avro_writer_t writer = avro_writer_memory(data, (int64_t)size);
    assert_int_equal(avro_value_write(writer, value), 0);
    avro_writer_free(writer);
    damaged = damaged && size > 0;
    if (damaged && gs_random_below(random, 4) == 0)
        size = gs_random_below(random, size);
    else if (damaged)
        data[gs_random_below(random, size)] = (char)gs_random_next(random);
    return (gs_bytes){gs_resize(data, size, 1), size};
}

/* Returns how many records were refused. */
static size_t check_schema(gs_random *random, gs_bytes json)
{
    gs_error err;
    gs_avro_decoder *decoder;
    avro_schema_t schema;
    avro_value_t value;
    assert_ok(gs_avro_decoder_new(json, NULL, &decoder, &err));
    assert_int_equal(avro_schema_from_json_length(json.data, json.size, &schema), 0);
    avro_value_iface_t *generic = avro_generic_class_from_schema(schema);
    avro_generic_value_new(generic, &value);

    gs_bytes accepted[60];
    size_t count = 0;
    for (size_t i = 0; i < GS_COUNT(accepted); i++) {
        gs_bytes record = random_record(random, &value, i % 2);
        gs_status status = gs_avro_decode(decoder, record, &err);
        check_status(status, i % 2 && status != GS_OK ? GS_BAD_INPUT : GS_OK, "", &err, __FILE__,
                     __LINE__);
        if (status == GS_OK)
            accepted[count++] = record;
        else
            free((char *)record.data);
    }
    gs_batch rows = gs_avro_decoder_take(decoder);
    assert_int_equal(rows.rows, count);
    for (size_t row = 0; row < count; row++) {
        avro_reader_t reader = avro_reader_memory(accepted[row].data, (int64_t)accepted[row].size);
        assert_int_equal(avro_value_read(reader, &value), 0);
        avro_reader_free(reader);
        compare_fields(&value, &rows.columns, row);
        free((char *)accepted[row].data);
    }
    gs_batch_free(&rows);
    avro_value_decref(&value);
    avro_value_iface_decref(generic);
    avro_schema_decref(schema);
    gs_avro_decoder_free(decoder);
    return GS_COUNT(accepted) - count;
}

TEST(whatever_is_accepted_is_what_avro_c_reads)
{
    gs_random random = test_random();
    size_t refused = 0;
    for (int round = 0; round < 500; round++) {
        schema_maker maker = {.random = &random};
        add_record(&maker, round % 5);
        refused += check_schema(&random, gs_buffer_bytes(&maker.json));
        gs_buffer_free(&maker.json);
    }
    assert_true(refused > 5000);
}

TEST(a_damaged_schema_compiles_or_is_refused)
{
    gs_random random = test_random();
    for (int round = 0; round < 3000; round++) {
        schema_maker maker = {.random = &random};
        add_record(&maker, 2);
        maker.json.data[gs_random_below(&random, maker.json.size)] = "R1.n\"[x"[round % 7];
        gs_error err;
        gs_avro_decoder *decoder;
        gs_status status = gs_avro_decoder_new(gs_buffer_bytes(&maker.json), NULL, &decoder, &err);
        assert_int_equal(status, decoder ? GS_OK : GS_BAD_INPUT);
        gs_avro_decoder_free(decoder);
        gs_buffer_free(&maker.json);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_is_accepted_is_what_avro_c_reads),
        cmocka_unit_test(a_damaged_schema_compiles_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
