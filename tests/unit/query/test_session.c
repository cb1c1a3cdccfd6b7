#include "core/parallel.h"
#include "core/value_text.h"
#include "query/query.h"
#include "query/sql/tokens.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/small_table.h"

static gs_session *locked_session(const gs_table *table)
{
    gs_session *session =
        gs_session_new(&(gs_session_options){.geoid_level = 21, .threads = 2, .locked_down = true});
    gs_session_add_iceberg(session, "events", local_fs(), gs_table_location(table),
                           (gs_table_name){0});
    gs_session_add_iceberg(session, "unborn", local_fs(), scratch_path("unborn"),
                           (gs_table_name){0});
    gs_session_add_view(
        session, "places",
        "SELECT n AS geoid, n / 1000 AS longitude, 0.5 AS latitude FROM " GS_INTERNAL_PREFIX
        "events");
    return session;
}

static void append_numbers(gs_table *table, int32_t first, size_t count)
{
    gs_error err;
    assert_ok(commit_small_change(
        table, (small_change){.added = write_numbers(table, 0, first, count)}, &err));
}

/* Fails unless the result is one value, with that text. */
static gs_status expect(gs_session *session, const char *sql, const char *answer, gs_error *err)
{
    gs_batch rows;
    gs_buffer text = {0};
    gs_status status = gs_query_all(session, sql, NULL, &rows, NULL, err);
    if (status == GS_OK && rows.rows == 1)
        gs_value_append_json(&text, rows.columns.items, 0);
    if (status == GS_OK && strcmp(gs_buffer_text(&text), answer) != 0)
        status = gs_fail(err, GS_FAILED, "%s gave %s", sql, text.data);
    gs_buffer_free(&text);
    gs_batch_free(&rows);
    return status;
}

TEST(a_query_keeps_its_snapshot_and_the_next_sees_the_new_one)
{
    gs_error err;
    gs_table *table = create_small_table("snapshots");
    gs_session *session = locked_session(table);
    assert_ok(expect(session, "select count(*) from events", "0", &err));
    append_numbers(table, 0, 300000);
    gs_query *query;
    assert_ok(gs_query_start(session, "from events union all from events", NULL, &query, &err));
    append_numbers(table, 300000, 5);
    assert_ok(expect(session, "select count(*) from events", "300005", &err));
    for (bool more = true; more;) {
        gs_batch rows;
        assert_ok(gs_query_next(query, &rows, &err));
        more = rows.rows > 0;
        gs_batch_free(&rows);
    }
    assert_int_equal(gs_query_statistics_of(query).result_rows, 600000);
    gs_query_close(query);

    gs_batch rows;
    gs_query_statistics read;
    assert_ok(gs_query_all(session, "from places where geoid in (7, 8)", NULL, &rows, &read, &err));
    assert_true(rows.rows == 2 && read.rows.read == 2 && !read.truncated);
    assert_true(read.files.read == 1 && read.files.total == 2);
    assert_true(read.row_groups.read == 1 && read.row_groups.total == 4);
    gs_batch_free(&rows);
    assert_ok(gs_query_all(session, "from events", &(gs_query_limits){.max_rows = 3}, &rows, &read,
                           &err));
    assert_true(rows.rows == 3 && read.truncated);
    gs_batch_free(&rows);
    assert_fails(expect(session, "from unborn", "", &err), GS_NOT_FOUND, "yet");
    gs_session_free(session);
    gs_table_close(table);
}

TEST(a_locked_session_answers_only_selects_over_its_tables)
{
    static const char *const refused[] = {
        "select 1; select 2",
        "set threads = 1",
        "create table t as select 1",
        "explain select 1",
        "install httpfs",
        "from duckdb_settings()",
        "from pg_settings",
        "from information_schema.tables",
        "select current_setting('threads')",
        "select getenv('HOME')",
        "from query('select 1')",
        "from gs_scan(0, 'events')",
        "show databases",
        "from places where in_polygon_list('select name from duckdb_secrets()', 'OR')",
    };
    gs_error err;
    gs_table *table = create_small_table("locked");
    gs_session *session = locked_session(table);
    for (size_t i = 0; i < GS_COUNT(refused); i++)
        assert_fails(expect(session, refused[i], "", &err), GS_BAD_INPUT, "allowed here");
    const char *file = scratch_file("private.csv", "a\n1\n");
    char *reads[] = {gs_format("from '%s'", file), gs_format("from read_text('%s')", file)};
    for (size_t i = 0; i < GS_COUNT(reads); i++) {
        assert_fails(expect(session, reads[i], "", &err), GS_BAD_INPUT, "allowed here");
        free(reads[i]);
    }
    assert_ok(expect(session, "select count(*) from (show tables), range(2); -- ;", "6", &err));
    assert_ok(expect(session, "select count(*) from (describe events)", "2", &err));
    assert_ok(
        expect(session, "select e'\\';' || $x$;$x$ /* /* ; */ ; */ as \";\"", "\"';;\"", &err));
    gs_session_free(session);
    gs_table_close(table);
}

static gs_status act_as_user(void *session, size_t user, gs_error *err)
{
    char *sql =
        gs_format("select count(*) from places p join (select '0 0, %zu 0, %zu 1, 0 1' shape) s "
                  "on in_polygon_join(p.geoid, shape) where in_polygon('-1 0, 50 0, 50 1, -1 1') "
                  "and in_polygon_join(p.geoid, shape) is true",
                  user + 1, user + 1);
    char *answer = gs_format("%zu", 1000 * (user + 1) + 1);
    gs_status status = expect(session, sql, answer, err);
    free(sql);
    free(answer);
    return status;
}

TEST(users_share_a_session_and_each_has_limits_of_their_own)
{
    gs_error err;
    gs_table *table = create_small_table("users");
    append_numbers(table, 0, 20000);
    gs_session *session = locked_session(table);
    assert_ok(gs_parallel_for(12, 3, act_as_user, session, &err));

    const char *endless = "select sum(a.n::bigint * b.n * c.n) from events a, events b, events c";
    gs_batch rows;
    atomic_bool stop = true;
    assert_fails(
        gs_query_all(session, endless, &(gs_query_limits){.timeout_ms = 50}, &rows, NULL, &err),
        GS_FAILED, "time limit");
    assert_fails(
        gs_query_all(session, endless, &(gs_query_limits){.stop = &stop}, &rows, NULL, &err),
        GS_FAILED, "interrupted");
    assert_ok(act_as_user(session, 0, &err));
    gs_session_free(session);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_query_keeps_its_snapshot_and_the_next_sees_the_new_one),
        cmocka_unit_test(a_locked_session_answers_only_selects_over_its_tables),
        cmocka_unit_test(users_share_a_session_and_each_has_limits_of_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
