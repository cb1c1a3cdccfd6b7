/* Logical types, refusals and limits. Schemas are written with ' for ". */
#include "ingest/avro/decoder.h"
#include "io/avro/binary.h"
#include "io/avro/encoder.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/random_rows.h"
#include "tests/unit/support/rows_text.h"

#define BYTES(literal) ((gs_bytes){literal, sizeof(literal) - 1})

static char *requoted(char *text)
{
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

static gs_status compile(const char *fields, gs_avro_decoder **out, gs_error *err)
{
    char *schema = requoted(gs_format("{'type':'record','name':'a.R','fields':[%s]}", fields));
    gs_status status = gs_avro_decoder_new(gs_bytes_of(schema), NULL, out, err);
    free(schema);
    return status;
}

static gs_avro_decoder *decoder_of(const char *type)
{
    gs_error err;
    gs_avro_decoder *decoder;
    char *field = gs_format("{'name':'x','type':%s}", type);
    assert_ok(compile(field, &decoder, &err));
    free(field);
    return decoder;
}

static void assert_rows(const gs_avro_decoder *decoder, const char *expected)
{
    char *text = requoted(gs_strdup(expected));
    assert_string_equal(columns_text(&gs_avro_decoder_rows(decoder)->columns), text);
    free(text);
}

static void assert_decodes(const char *type, gs_bytes record, const char *expected)
{
    gs_error err;
    gs_avro_decoder *decoder = decoder_of(type);
    assert_ok(gs_avro_decode(decoder, record, &err));
    assert_rows(decoder, expected);
    gs_avro_decoder_free(decoder);
}

static void assert_rejects(const char *type, gs_bytes record, const char *words)
{
    gs_error err;
    gs_avro_decoder *decoder = decoder_of(type);
    size_t empty_size = gs_batch_size(gs_avro_decoder_rows(decoder));
    assert_fails(gs_avro_decode(decoder, record, &err), GS_BAD_INPUT, words);
    assert_int_equal(gs_batch_size(gs_avro_decoder_rows(decoder)), empty_size);
    gs_avro_decoder_free(decoder);
}

static gs_bytes a_long(int64_t value)
{
    static gs_buffer bytes;
    bytes.size = 0;
    gs_avro_write_long(&bytes, value);
    return gs_buffer_bytes(&bytes);
}

TEST(times_keep_every_digit)
{
    assert_decodes("{'type':'int','logicalType':'date'}", a_long(-1), "x date ['1969-12-31']");
    assert_decodes("{'type':'int','logicalType':'time-millis'}", a_long(3723000),
                   "x time ['01:02:03']");
    assert_decodes("{'type':'long','logicalType':'time-micros'}", a_long(1),
                   "x time ['00:00:00.000001']");
    assert_decodes("{'type':'long','logicalType':'timestamp-millis'}", a_long(946720800000),
                   "x timestamptz ['2000-01-01T10:00:00Z']");
    assert_decodes("{'type':'long','logicalType':'local-timestamp-millis'}", a_long(946720800000),
                   "x timestamp ['2000-01-01T10:00:00']");
    assert_decodes("{'type':'long','logicalType':'timestamp-nanos'}", a_long(946720800000000001),
                   "x long [946720800000000001]");
    assert_decodes("{'type':'fixed','name':'D','size':12,'logicalType':'duration'}",
                   BYTES("\1\0\0\0\2\0\0\0\xff\xff\xff\xff"),
                   "x struct [{'months':1,'days':2,'milliseconds':4294967295}]");
    assert_rejects("{'type':'long','logicalType':'timestamp-millis'}", a_long(INT64_MAX),
                   "field \"x\": the time is out of range");
    assert_rejects("{'type':'int','logicalType':'time-millis'}", a_long(86400000), "out of range");
}

TEST(decimals_keep_every_digit)
{
    const char *small = "{'type':'bytes','logicalType':'decimal','precision':4,'scale':2}";
    assert_decodes(small, BYTES("\4\xd8\xf1"), "x decimal(4, 2) [-99.99]");
    assert_rejects(small, BYTES("\4\x27\x10"), "more digits than its precision");
    assert_decodes("{'type':'fixed','name':'F','size':18,'logicalType':'decimal','precision':9}",
                   BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x80"), "x decimal(9, 0) [128]");

    const char *large = "{'type':'bytes','logicalType':'decimal','precision':50,'scale':5}";
    /* Minus two to the 135th. */
    assert_decodes(large, BYTES("\x22\x80\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
                   "x string ['-435561429658801233233119497512663310.66368']");
    assert_decodes(large, BYTES("\2\7"), "x string ['0.00007']");
    const char *any = "{'type':'bytes','logicalType':'big-decimal'}";
    assert_decodes(any, BYTES("\6\2\x85\4"), "x string ['-1.23']");
    assert_decodes(any, BYTES("\6\2\x05\5"), "x string ['5E+3']");
}

TEST(other_types)
{
    const char *uuid = "{'type':'string','logicalType':'uuid'}";
    assert_decodes(uuid,
                   BYTES("\x48"
                         "123E4567-e89b-12d3-a456-426614174000"),
                   "x uuid ['123e4567-e89b-12d3-a456-426614174000']");
    assert_rejects(uuid, BYTES("\6abc"), "not a UUID");
    assert_decodes("{'type':'bytes','logicalType':'decimal','precision':2,'scale':3}",
                   BYTES("\2\1"), "x binary ['01']");
    assert_decodes("{'type':'string','logicalType':'novel'}", BYTES("\2a"), "x string ['a']");
    assert_decodes("{'type':'fixed','name':'F','size':0}", BYTES(""), "x binary ['']");
    assert_decodes("'null'", BYTES(""), "x unknown [null]");
    assert_decodes("{'type':'record','name':'Empty','fields':[]}", BYTES(""), "x boolean [true]");
    assert_decodes("{'type':'array','items':'null'}", BYTES("\4\0"), "x list [[null,null]]");
    /* A block with its size in bytes, then one without. */
    assert_decodes("{'type':'array','items':'int'}", BYTES("\3\4\2\4\2\6\0"), "x list [[1,2,3]]");
    assert_decodes("['int','null','string']", BYTES("\4\2a"),
                   "x struct [{'int':null,'string':'a'}]");
    assert_decodes("['null','int','long']", BYTES("\2\1"), "x long [-1]");
    assert_decodes("['int','double']", BYTES("\0\6"), "x double [3]");
    assert_decodes("{'type':'record','name':'S','fields':[{'name':'id','type':'int','default':'"
                   "\\u0000'},{'name':'ID','type':'int'}]}",
                   BYTES("\2\4"), "x struct [{'id':1,'ID_2':2}]");
}

TEST(names_are_looked_up_in_their_namespace)
{
    gs_error err;
    gs_avro_decoder *decoder;
    assert_ok(compile("{'name':'p','type':{'type':'enum','name':'E','symbols':['in_a']}},"
                      "{'name':'q','type':{'type':'record','name':'S','namespace':'b','fields':["
                      "  {'name':'own','type':{'type':'enum','name':'E','symbols':['in_b']}},"
                      "  {'name':'near','type':'E'},{'name':'far','type':'a.E'}]}},"
                      "{'name':'r','type':{'type':'E'}}",
                      &decoder, &err));
    assert_ok(gs_avro_decode(decoder, BYTES("\0\0\0\0\0"), &err));
    assert_rows(decoder, "p string ['in_a']; q struct [{'own':'in_b','near':'in_b','far':'in_a'}]; "
                         "r string ['in_a']");
    gs_avro_decoder_free(decoder);
}

TEST(the_records_of_a_union_share_columns)
{
    const char *format = "[{'type':'record','name':'Call','fields':[{'name':'t','type':'int'},{'"
                         "name':'to','type':'string'}]},"
                         "'null',{'type':'record','name':'Ping','fields':[{'name':'ms','type':'int'"
                         "},{'name':'t','type':'%s'}]}]";
    char *agreeing = requoted(gs_format(format, "int")),
         *differing = requoted(gs_format(format, "string"));
    gs_error err;
    gs_avro_decoder *decoder;
    assert_fails(gs_avro_decoder_new(gs_bytes_of(differing), NULL, &decoder, &err), GS_BAD_INPUT,
                 "field \"t\" has different types");
    assert_ok(gs_avro_decoder_new(gs_bytes_of(agreeing), NULL, &decoder, &err));
    assert_ok(gs_avro_decode(decoder, BYTES("\0\2\2a"), &err));
    assert_fails(gs_avro_decode(decoder, BYTES("\2"), &err), GS_BAD_INPUT, "is null");
    assert_fails(gs_avro_decode(decoder, BYTES("\6"), &err), GS_BAD_INPUT, "branch");
    assert_fails(gs_avro_decode(decoder, BYTES("\4\2"), &err), GS_BAD_INPUT, "field \"t\"");
    assert_ok(gs_avro_decode(decoder, BYTES("\4\x10\4"), &err));
    assert_rows(decoder, "t int [1,2]; to string ['a',null]; ms int [null,8]");
    gs_avro_decoder_free(decoder);
    free(agreeing);
    free(differing);
}

TEST(a_bad_record_names_its_field)
{
    assert_rejects("{'type':'map','values':{'type':'record','name':'S','fields':[{'name':'s','type'"
                   ":'string'}]}}",
                   BYTES("\2\2k\2\xff\0"), "field \"x.value.s\": the string is not UTF-8");
    assert_rejects("{'type':'array','items':'string'}",
                   BYTES("\4\2\xff\x28"
                         "twenty more letters.\0"),
                   "not UTF-8");
    assert_rejects("'int'", BYTES("\2\2"), "bytes are left");
    assert_rejects("'int'", a_long(INT64_C(1) << 31), "too large for an int");
    assert_rejects("'long'", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\2"), "field \"x\"");
    assert_rejects("'string'", BYTES("\1"), "its length is wrong");
    assert_rejects("'boolean'", BYTES("\2"), "0 or 1");
    assert_rejects("['null','int']", BYTES("\4"), "no branch");
    assert_rejects("{'type':'array','items':'null'}", a_long(INT64_C(1) << 40), "far more items");
    assert_rejects("{'type':'array','items':{'type':'array','items':'null'}}",
                   BYTES("\6\xff\xff\7\0\0\xff\xff\7\0\0\xff\xff\7\0\0\0"), "far more items");
}

TEST(a_block_goes_on_after_a_wrong_value_but_not_after_a_wrong_length)
{
    gs_error err;
    gs_avro_decoder *decoder = decoder_of("{'type':'array','items':'string'}");
    gs_bytes block = BYTES("\2\2a\0"
                           "\4\2\xff\2b\0"
                           "\2\2c\0"
                           "\2\x7e");
    assert_ok(gs_avro_decode_next(decoder, &block, &err));
    assert_fails(gs_avro_decode_next(decoder, &block, &err), GS_BAD_INPUT, "UTF-8");
    assert_ok(gs_avro_decode_next(decoder, &block, &err));
    assert_fails(gs_avro_decode_next(decoder, &block, &err), GS_FAILED, "x.element");
    assert_int_equal(block.size, 2);
    assert_rows(decoder, "x list [['a'],['c']]");
    gs_avro_decoder_free(decoder);
}

TEST(small_records_that_store_much_fill_the_batch)
{
    gs_error err;
    char *type =
        gs_format("{'type':'array','items':{'type':'enum','name':'E','symbols':['%01000d']}}", 0);
    gs_avro_decoder *decoder = decoder_of(type);
    char record[1003] = "\xd0\x0f";
    for (int rows = 0; !gs_avro_decoder_is_full(decoder); rows++) {
        assert_true(rows < 100);
        assert_ok(gs_avro_decode(decoder, (gs_bytes){record, sizeof record}, &err));
    }
    gs_batch rows = gs_avro_decoder_take(decoder);
    assert_true(rows.rows > 10);
    assert_false(gs_avro_decoder_is_full(decoder));
    gs_batch_free(&rows);
    gs_avro_decoder_free(decoder);
    free(type);
}

static void assert_refused(const char *fields, const char *words)
{
    gs_error err;
    gs_avro_decoder *decoder;
    assert_fails(compile(fields, &decoder, &err), GS_BAD_INPUT, words);
}

TEST(schemas_that_no_table_can_hold_are_refused)
{
    assert_refused("{'name':'next','type':['null','R']}",
                   "field \"next\": the record \"a.R\" contains itself");
    assert_refused("{'name':'x','type':'integer'}",
                   "field \"x\": the type \"integer\" is not defined");
    assert_refused("{'name':'x'}", "no valid \"type\"");
    assert_refused("{'name':'x','type':[]}", "no branches");
    assert_refused("", "at least one field");
    assert_refused("{", "not JSON");

    /* Each type doubles the one before. */
    gs_buffer text = {0};
    gs_buffer_printf(&text, "{'name':'x','type':{'type':'fixed','name':'T0','size':1}}");
    for (int i = 0; i < 30; i++)
        gs_buffer_printf(&text,
                         ",{'name':'x%d','type':{'type':'record','name':'T%d','fields':["
                         "{'name':'a','type':'T%d'},{'name':'b','type':'T%d'}]}}",
                         i, i + 1, i, i);
    assert_refused(gs_buffer_text(&text), "over 2000 fields");

    text.size = 0;
    for (int i = 0; i < 40; i++)
        gs_buffer_printf(&text, "{'name':'x','type':{'type':'record','name':'T%d','fields':[", i);
    for (int i = 0; i < 40; i++)
        gs_buffer_printf(&text, "]}}");
    assert_refused(gs_buffer_text(&text), "nested over 32 deep");
    gs_buffer_free(&text);
}

/* ---- The encoder ---- */

/* A map whose keys are not strings comes back as an array of pairs. */
static bool has_other_keys(const gs_column *column)
{
    bool found = column->type.kind == GS_MAP && column->children.items[0].type.kind != GS_STRING;
    for (size_t i = 0; i < column->children.count; i++)
        found |= has_other_keys(&column->children.items[i]);
    return found;
}

static gs_batch round_trip(const gs_batch *batch)
{
    gs_error err;
    gs_avro_decoder *decoder;
    char *schema = gs_avro_schema_of(batch, "an event");
    assert_ok(gs_avro_decoder_new(gs_bytes_of(schema), NULL, &decoder, &err));
    gs_buffer record = {0};
    for (size_t row = 0; row < batch->rows; row++, record.size = 0) {
        gs_avro_encode(&record, batch, row);
        assert_ok(gs_avro_decode(decoder, gs_buffer_bytes(&record), &err));
    }
    gs_batch decoded = gs_avro_decoder_take(decoder);
    gs_buffer_free(&record);
    gs_avro_decoder_free(decoder);
    free(schema);
    return decoded;
}

TEST(encoded_rows_decode_to_themselves)
{
    gs_random random = test_random();
    for (int round = 0; round < 1000; round++) {
        gs_batch batch = {.rows = 30};
        gs_column *column =
            gs_columns_add(&batch.columns, random_column(&random, "x", 3, &(int32_t){0}));
        add_random_rows(&random, column, batch.rows);
        gs_batch decoded = round_trip(&batch);
        if (!has_other_keys(column)) {
            char *expected = gs_strdup(columns_text(&batch.columns));
            assert_true(gs_batch_same_columns(&batch, &decoded));
            assert_string_equal(columns_text(&decoded.columns), expected);
            free(expected);
        }
        gs_batch_free(&decoded);
        gs_batch_free(&batch);
    }
}

TEST(the_encoder_makes_names_and_maps_legal)
{
    gs_batch batch = {.rows = 1};
    const char *names[] = {"a b", "a_b", "a-b", "5g", "é"};
    for (size_t i = 0; i < GS_COUNT(names); i++)
        gs_column_add_int32(gs_batch_add(&batch, names[i], GS_INT32), (int32_t)i);
    gs_column *map = gs_batch_add(&batch, "m", GS_MAP);
    gs_column_add_int32(gs_columns_add(&map->children, gs_column_new("key", gs_type_of(GS_INT32))),
                        7);
    gs_column_add_nulls(gs_columns_add(&map->children, gs_column_new("value", gs_type_of(GS_NULL))),
                        1);
    gs_column_end_row(map);
    gs_batch decoded = round_trip(&batch);
    assert_string_equal(columns_text(&decoded.columns),
                        "a_b_1 int [0]; a_b int [1]; a_b_3 int [2]; _5g int [3]; __ int [4]; "
                        "m list [[{\"key\":7,\"value\":null}]]");
    gs_batch_free(&decoded);
    gs_batch_free(&batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_keep_every_digit),
        cmocka_unit_test(decimals_keep_every_digit),
        cmocka_unit_test(other_types),
        cmocka_unit_test(names_are_looked_up_in_their_namespace),
        cmocka_unit_test(the_records_of_a_union_share_columns),
        cmocka_unit_test(a_bad_record_names_its_field),
        cmocka_unit_test(a_block_goes_on_after_a_wrong_value_but_not_after_a_wrong_length),
        cmocka_unit_test(small_records_that_store_much_fill_the_batch),
        cmocka_unit_test(schemas_that_no_table_can_hold_are_refused),
        cmocka_unit_test(encoded_rows_decode_to_themselves),
        cmocka_unit_test(the_encoder_makes_names_and_maps_legal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
