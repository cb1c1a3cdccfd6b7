/* Hashes against OpenSSL's own HMAC. */
#include "tests/unit/support/check.h"

#include "core/random.h"
#include "ingest/privacy/hmac.h"
#include "ingest/privacy/pseudonyms.h"

#include <endian.h>
#include <openssl/hmac.h>
#include <stdio.h>

enum {
    LONGEST = 200
};

static gs_hmac_digest openssl_digest(gs_bytes key, gs_bytes text)
{
    gs_hmac_digest digest;
    assert_non_null(HMAC(EVP_sha256(), key.data, (int)key.size, (const unsigned char *)text.data,
                         text.size, (unsigned char *)digest.words, NULL));
    for (size_t i = 0; i < GS_COUNT(digest.words); i++)
        digest.words[i] = be32toh(digest.words[i]);
    return digest;
}

TEST(keys_and_texts_of_every_length_hash_as_in_openssl)
{
    gs_random random = test_random();
    char noise[2 * LONGEST];
    gs_bytes texts[LONGEST];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)gs_random_next(&random);
    for (size_t i = 0; i < LONGEST; i++)
        texts[i] = (gs_bytes){noise + i, i};
    for (size_t size = 0; size < LONGEST; size++) {
        gs_bytes key = {noise + 1, size};
        gs_hmac *hmac = gs_hmac_new(key);
        gs_hmac_digest found[LONGEST];
        gs_hmac_digest_all(hmac, texts, LONGEST, found);
        for (size_t i = 0; i < LONGEST; i++)
            assert_memory_equal(found[i].words, openssl_digest(key, texts[i]).words, sizeof *found);
        gs_hmac_free(hmac);
    }
}

/* Takes `ids`, whose row `i` is `i - 500` in some form, or has no id if `i` is a multiple of 7. */
static void check_column(gs_column ids)
{
    gs_error err;
    gs_pseudonyms *pseudonyms = gs_pseudonyms_new("key");
    gs_columns columns = {0};
    const gs_column *hashes = gs_columns_add(&columns, ids);
    gs_strings fields = {0};
    gs_strings_add(&fields, "id");
    assert_ok(gs_pseudonyms_replace(pseudonyms, &columns, &fields, &(bool){false}, &err));
    assert_uint_equal(hashes->rows, ids.rows);
    for (size_t row = 0; row < hashes->rows; row++) {
        char id[16], wanted[33] = "";
        snprintf(id, sizeof id, "%d", (int)row - 500);
        gs_hmac_digest digest = openssl_digest(gs_bytes_of("key"), gs_bytes_of(id));
        if (row % 7 != 0)
            snprintf(wanted, sizeof wanted, "%08x%08x%08x%08x", digest.words[0], digest.words[1],
                     digest.words[2], digest.words[3]);
        assert_int_equal(gs_column_is_null(hashes, row), row % 7 == 0);
        assert_true(gs_bytes_equal(gs_column_bytes(hashes, row), gs_bytes_of(wanted)));
    }
    gs_strings_free(&fields);
    gs_columns_free(&columns);
    gs_pseudonyms_free(pseudonyms);
}

TEST(an_id_has_one_hash_whatever_its_type)
{
    gs_column longs = gs_column_new("id", gs_type_of(GS_INT64)),
              reals = gs_column_new("id", gs_type_of(GS_FLOAT64)),
              texts = gs_column_new("id", gs_type_of(GS_STRING));
    for (int row = 0; row < 1000; row++) {
        gs_column_add_int64(&longs, row - 500);
        gs_column_add_double(&reals, row - 500);
        if (row % 7 != 0)
            gs_buffer_printf(&texts.values, "%d%s", row - 500, row > 500 && row % 2 ? ".0" : "");
        gs_buffer_printf(&texts.values, "%*s", row % 3, "");
        gs_column_end_row(&texts);
        if (row % 7 == 0) {
            gs_column_set_null(&longs, (size_t)row);
            gs_column_set_null(&reals, (size_t)row);
        }
    }
    check_column(longs);
    check_column(reals);
    check_column(texts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_and_texts_of_every_length_hash_as_in_openssl),
        cmocka_unit_test(an_id_has_one_hash_whatever_its_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
