#include "io/fs/driver.h"
#include "io/hdfs/hadoop_conf.h"
#include "tests/unit/support/check.h"

#include <openssl/evp.h>
#include <stdio.h>

static gs_error err;

static void append_field(gs_buffer *out, const char *text)
{
    size_t size = strlen(text);
    if (size > 127)
        gs_buffer_printf(out, "\x8e%c", (int)(size >> 8U));
    gs_buffer_printf(out, "%c%s", (int)(size & 255U), text);
}

/* The password says which token it is. The identifier is long, and needs both signs of base 64. */
static gs_buffer token_file(void)
{
    static const char *const tokens[][3] = {
        {"for YARN", "YARN_AM_RM_TOKEN", "ha-hdfs:prod"},
        {"for test", "HDFS_DELEGATION_TOKEN", "ha-hdfs:test"},
        {"for prod", "HDFS_DELEGATION_TOKEN", "ha-hdfs:prod"},
        {"for lone", "SWEBHDFS delegation", "127.0.0.1:9871"},
    };
    char identifier[300] = "";
    memset(identifier, 0xfb, sizeof identifier - 1);
    gs_buffer file = {0};
    gs_buffer_append(&file, "HDTS\0\4", 6);
    for (size_t i = 0; i < GS_COUNT(tokens); i++) {
        append_field(&file, "alias");
        append_field(&file, identifier);
        for (size_t field = 0; field < 3; field++)
            append_field(&file, tokens[i][field]);
    }
    return file;
}

static gs_status find(gs_bytes contents, const char *service, char **out)
{
    remove(scratch_path("tokens"));
    assert_ok(gs_fs_local_driver.create(NULL, scratch_path("tokens"), contents, &err));
    setenv("HADOOP_TOKEN_FILE_LOCATION", scratch_path("tokens"), 1);
    gs_strings services = {0};
    gs_strings_add(&services, service);
    gs_status status = gs_hadoop_find_token(&services, out, &err);
    gs_strings_free(&services);
    return status;
}

static void assert_has_password(char *token, const char *password)
{
    unsigned char decoded[1024];
    assert_non_null(token);
    assert_null(strpbrk(token, "+/="));
    for (char *sign = token; (sign = strpbrk(sign, "-_"));)
        *sign = *sign == '-' ? '+' : '/';
    int size = EVP_DecodeBlock(decoded, (unsigned char *)token, (int)strlen(token) / 4 * 4);
    assert_true(size > 0 && memmem(decoded, (size_t)size, password, strlen(password)));
    free(token);
}

TEST(a_token_is_given_only_for_its_own_service)
{
    char *token;
    gs_buffer file = token_file();
    assert_ok(find(gs_buffer_bytes(&file), "prod", &token));
    assert_has_password(token, "for prod");
    assert_ok(find(gs_buffer_bytes(&file), "localhost:9871", &token));
    assert_has_password(token, "for lone");
    const char *const strangers[] = {"pro", "localhost:9870", "127.0.0.2:9871", ""};
    for (size_t i = 0; i < GS_COUNT(strangers); i++) {
        assert_ok(find(gs_buffer_bytes(&file), strangers[i], &token));
        assert_null(token);
    }
    gs_buffer_free(&file);
}

TEST(a_file_that_is_cut_anywhere_or_of_another_version_is_refused)
{
    char *token;
    gs_buffer file = token_file();
    for (size_t size = 0; size < file.size; size++)
        assert_fails(find((gs_bytes){file.data, size}, "none", &token), GS_BAD_CONFIG, "HADOOP_");
    file.data[4] = 1;
    assert_fails(find(gs_buffer_bytes(&file), "prod", &token), GS_BAD_CONFIG, "-format java");
    gs_buffer_free(&file);
}

static void assert_url(const char *policy, const char *login, gs_hadoop_protocol protocol,
                       const char *url)
{
    char *site = gs_format(
        "<c><property><name>fs.defaultFS</name><value>hdfs://nn</value></property>"
        "<property><name>dfs.http.policy</name><value>%s</value></property>"
        "<property><name>hadoop.security.authentication</name><value>%s</value></property></c>",
        policy, login);
    scratch_file("core-site.xml", site);
    setenv("HADOOP_CONF_DIR", scratch_path(""), 1);
    gs_strings urls = {0}, names = {0};
    assert_ok(gs_hadoop_find_namenodes(gs_bytes_of(""), protocol, &urls, &names, &err));
    assert_string_equal(urls.items[0], url);
    assert_string_equal(names.items[names.count - 1], "nn:8020");
    gs_strings_free(&names);
    gs_strings_free(&urls);
    free(site);
}

TEST(tokens_travel_encrypted_wherever_the_cluster_allows)
{
    assert_url("HTTP_ONLY", "kerberos", GS_HADOOP_BY_POLICY, "http://nn:9870");
    assert_url("HTTP_AND_HTTPS", "simple", GS_HADOOP_BY_POLICY, "http://nn:9870");
    assert_url("HTTP_AND_HTTPS", "kerberos", GS_HADOOP_BY_POLICY, "https://nn:9871");
    assert_url("HTTP_AND_HTTPS", "simple", GS_HADOOP_HTTPS, "https://nn:9871");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_is_given_only_for_its_own_service),
        cmocka_unit_test(a_file_that_is_cut_anywhere_or_of_another_version_is_refused),
        cmocka_unit_test(tokens_travel_encrypted_wherever_the_cluster_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
