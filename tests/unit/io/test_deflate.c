/* ISA-L's inflating against zlib's compressing. */
#include "io/deflate.h"
#include "tests/unit/support/check.h"

#include <zlib.h>

static gs_buffer some_text(gs_random *random, size_t size)
{
    gs_buffer text = {0};
    while (text.size < size)
        gs_buffer_printf(&text, "%d,", (int)gs_random_below(random, 3000));
    return text;
}

/* With each optional part of the header. */
static void add_member(gs_bytes text, int level, gs_buffer *out)
{
    Bytef field[] = "events.csv";
    gz_header header = {.extra = field, .extra_len = 6, .name = field, .comment = field, .hcrc = 1};
    z_stream stream = {.next_in = (Bytef *)text.data, .avail_in = (uInt)text.size};
    assert_int_equal(deflateInit2(&stream, level, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
    deflateSetHeader(&stream, &header);
    stream.avail_out = (uInt)deflateBound(&stream, text.size) + 100;
    stream.next_out = gs_buffer_extend(out, stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out->size -= stream.avail_out;
    deflateEnd(&stream);
}

TEST(members_may_arrive_in_pieces_of_any_size)
{
    gs_error err;
    gs_random random = test_random();
    for (size_t trial = 0; trial < 60; trial++) {
        gs_buffer text = some_text(&random, 150000), packed = {0}, out = {0};
        size_t first = gs_random_below(&random, 300), members = 0;
        add_member((gs_bytes){text.data, first}, 6, &packed);
        add_member((gs_bytes){text.data, 0}, 6, &packed);
        add_member((gs_bytes){text.data + first, text.size - first}, (int)trial % 7, &packed);
        gs_inflater *inflater = gs_inflater_new(GS_DEFLATE_GZIP);
        for (size_t at = 0, before = 0; at < packed.size || out.size > before;) {
            size_t size = 1 + gs_random_below(&random, (uint64_t)1 << trial % 18);
            gs_bytes in = {packed.data + at, GS_MIN(size, packed.size - at)};
            bool ended;
            before = out.size;
            assert_ok(gs_inflater_step(inflater, &in, 1 + gs_random_below(&random, 100000), &out,
                                       &ended, &err));
            at = (size_t)(in.data - packed.data);
            members += ended;
        }
        assert_int_equal(members, 3);
        assert_true(gs_bytes_equal(gs_buffer_bytes(&out), gs_buffer_bytes(&text)));
        gs_inflater_free(inflater);
        gs_buffer_free(&text);
        gs_buffer_free(&packed);
        gs_buffer_free(&out);
    }
}

TEST(what_is_cut_or_damaged_does_not_pass)
{
    gs_random random = test_random();
    for (int trial = 0; trial < 2000; trial++) {
        gs_deflate_format format = trial % 2 ? GS_DEFLATE_GZIP : GS_DEFLATE_RAW;
        gs_buffer text = some_text(&random, trial % 100 < 2 ? 200000 : 1 + (size_t)trial);
        gs_buffer packed = {0}, out = {0};
        gs_deflate(gs_buffer_bytes(&text), format, trial % 7, &packed);
        assert_true(gs_inflate(gs_buffer_bytes(&packed), format, 1 << 20, &out));
        assert_true(gs_bytes_equal(gs_buffer_bytes(&out), gs_buffer_bytes(&text)));
        out.size = 0;
        assert_false(gs_inflate((gs_bytes){packed.data, packed.size - 1}, format, 1 << 20, &out));
        out.size = 0;
        packed.data[gs_random_below(&random, packed.size)] ^= 0x10;
        if (gs_inflate(gs_buffer_bytes(&packed), format, 1 << 20, &out) && trial % 2)
            assert_true(gs_bytes_equal(gs_buffer_bytes(&out), gs_buffer_bytes(&text)));
        gs_buffer_free(&text);
        gs_buffer_free(&packed);
        gs_buffer_free(&out);
    }
}

TEST(a_wrong_header_is_refused_as_soon_as_it_shows)
{
    static const char *const cases[][2] = {{"ju", "incorrect header check"},
                                           {"\x1f\x8b\x08\x20", "unknown header flags set"}};
    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        gs_error err;
        gs_buffer out = {0};
        gs_inflater *inflater = gs_inflater_new(GS_DEFLATE_GZIP);
        for (const char *at = cases[i][0]; *at; at++)
            assert_int_equal(
                gs_inflater_step(inflater, &(gs_bytes){at, 1}, 100, &out, &(bool){0}, &err),
                at[1] ? GS_OK : GS_BAD_INPUT);
        assert_string_equal(err.message, cases[i][1]);
        gs_inflater_free(inflater);
        gs_buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_may_arrive_in_pieces_of_any_size),
        cmocka_unit_test(what_is_cut_or_damaged_does_not_pass),
        cmocka_unit_test(a_wrong_header_is_refused_as_soon_as_it_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
