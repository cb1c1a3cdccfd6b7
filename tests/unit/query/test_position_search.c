#include "index/grid/geosot.h"
#include "query/query.h"
#include "sink/sort.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/small_table.h"

#include <math.h>
#include <stdio.h>

enum {
    LEVEL = GS_GEOSOT_DEFAULT_LEVEL,
    ROWS = 150000, /* two row groups */
    PAGE_BYTES = 8192 * sizeof(double),
};

static const char yard[] = "in_polygon('0.01 0.01, 0.0102 0.01, 0.0102 0.0102')";

typedef struct {
    const char *name;
    char *sort_key;
    gs_parquet_encoding encoding;
    bool has_nulls;
} table_kind;

/* In all four quadrants, on the antimeridian, and in one cell that fills more than a page. */
static gs_position position_of(size_t row, gs_random *random)
{
    double x = gs_random_between(random, -1, 1), y = gs_random_between(random, -1, 1);
    if (row % 8 == 0)
        return (gs_position){116.3001 + x / 1e5, 39.9001 + y / 1e5};
    if (row % 8 == 1)
        return (gs_position){copysign(180 - fmax(fabs(x) - 0.01, 0) / 50, x), -17 + y / 50};
    return (gs_position){x / 30, y / 30};
}

static void add_rows(gs_batch *rows, bool has_nulls)
{
    gs_random random = test_random();
    gs_column *columns = rows->columns.items;
    for (; rows->rows < ROWS; rows->rows++) {
        gs_position at = position_of(rows->rows, &random);
        gs_column_add_int64(&columns[0], 0);
        gs_column_add_int64(&columns[1], (int64_t)rows->rows);
        gs_column_add_double(&columns[2], at.lon_deg);
        gs_column_add_double(&columns[3], at.lat_deg);
        gs_column_add_int64(&columns[4], (int64_t)gs_geosot_id(at.lon_deg, at.lat_deg, LEVEL));
        for (size_t i = 2; has_nulls && rows->rows % 97 == 0 && i < rows->columns.count; i++)
            gs_column_set_null(&columns[i], rows->rows);
    }
}

static gs_table *make_table(table_kind kind)
{
    gs_schema schema = {0};
    gs_batch_add(&schema, GS_EVENT_TIME, GS_TIMESTAMP_UTC)->required = true;
    gs_batch_add(&schema, "n", GS_INT64);
    gs_batch_add(&schema, GS_LONGITUDE, GS_FLOAT64);
    gs_batch_add(&schema, GS_LATITUDE, GS_FLOAT64);
    gs_batch_add(&schema, GS_GEOID, GS_INT64);
    gs_strings keys = {&kind.sort_key, 1, 1};
    gs_table_layout layout = {GS_EVENT_TIME, GS_BY_HOUR, .parquet = {kind.encoding, &keys}};
    gs_table *table;
    gs_error err;
    assert_ok(gs_table_create(local_fs(), scratch_path(kind.name), &schema, &layout, &table, &err));
    gs_batch rows = gs_batch_like(gs_table_schema(table));
    add_rows(&rows, kind.has_nulls);
    uint32_t *order = gs_sorted_order(&rows, &keys);
    small_change change = {0};
    assert_ok(gs_data_file_write(local_fs(), gs_table_location(table), &layout, &rows, order,
                                 rows.rows, &change.added, &err));
    assert_ok(commit_small_change(table, change, &err));
    free(order);
    gs_batch_free(&rows);
    gs_batch_free(&schema);
    return table;
}

static gs_session *session_of(const gs_table *table)
{
    gs_session *session = gs_session_new(&(gs_session_options){.geoid_level = LEVEL, .threads = 2});
    gs_session_add_iceberg(session, "events", local_fs(), gs_table_location(table),
                           (gs_table_name){0});
    return session;
}

typedef struct {
    int64_t rows, digest;
    gs_query_statistics read;
} answer;

/* A LIMIT keeps the filter from the scan. */
static answer ask(gs_session *session, const char *filter, bool prunes)
{
    char *sql = gs_format("select count(*), (bit_xor(hash(n, longitude, latitude)) >> 1)::bigint "
                          "from (from events %s) where %s",
                          prunes ? "" : "limit 1000000", filter);
    gs_error err;
    gs_batch rows;
    answer found;
    assert_ok(gs_query_all(session, sql, NULL, &rows, &found.read, &err));
    found.rows = gs_column_values(&rows.columns.items[0], int64_t)[0];
    found.digest = found.rows > 0 ? gs_column_values(&rows.columns.items[1], int64_t)[0] : 0;
    gs_batch_free(&rows);
    free(sql);
    return found;
}

static int64_t check_filter(gs_session *session, const char *filter)
{
    answer pruned = ask(session, filter, true), plain = ask(session, filter, false);
    assert_int_equal(plain.read.rows.read, ROWS);
    assert_int_equal(pruned.rows, plain.rows);
    assert_int_equal(pruned.digest, plain.digest);
    return pruned.rows;
}

static char *scattered_shapes(gs_random *random, size_t count, double size_deg)
{
    gs_buffer filter = {0};
    for (size_t i = 0; i < count; i++) {
        gs_position at = position_of(gs_random_below(random, 8), random);
        gs_buffer_printf(&filter, "%sPOLYGON ((%f %f, %f %f, %f %f))",
                         i == 0 ? "in_polygon_list('" : ", ", at.lon_deg, at.lat_deg,
                         at.lon_deg + size_deg, at.lat_deg, at.lon_deg, at.lat_deg + size_deg);
    }
    gs_buffer_printf(&filter, "', 'OR')");
    return gs_buffer_text(&filter);
}

TEST(filters_find_the_rows_that_a_whole_scan_does)
{
    static const table_kind kinds[] = {
        {"sorted", .sort_key = GS_GEOID},
        {"with nulls", GS_GEOID, .has_nulls = true},
        {"compact", GS_GEOID, .encoding = GS_PARQUET_COMPACT},
        {"in another order", .sort_key = GS_LATITUDE},
    };
    static const char *const filters[] = {
        "in_polygon('-170 -80, 0 -80, 170 -80, 170 80, 0 80, -170 80')",
        "in_polygon('-0.01 -0.02, 0.02 -0.01, 0.001 0.03')",
        "in_polygon('179.99 -17.01, 180.01 -17.01, 180 -16.99')",
        "in_polygon('116.3001 39.9, 116.31 39.9, 116.3001 39.91')",
        "in_polyline_list('LINESTRING (-0.03 -0.02, 0.03 0.01)', 60)",
        "in_polygon('0 0, 0.02 0, 0 0.02') and in_polygon('0 0, 0.02 0, 0.02 0.02')",
        "in_polygon('0 0, 0.02 0, 0 0.02') and n in (from range(200))",
        "in_polygon('0 0, 0.02 0, 0 0.02') and n > 9 or n = 1",
        "in_polygon('0 0, 0.02 0, 0 0.02') and (n < 5000 or n = 70002)",
        "in_polygon('0 0, 0.02 0, 0 0.02') or n in (97, 98)",
        "in_polygon('0 0, 0.02 0, 0 0.02') or geoid < 500 or geoid is null",
    };
    gs_random random = test_random();
    for (size_t k = 0; k < GS_COUNT(kinds); k++) {
        gs_table *table = make_table(kinds[k]);
        gs_session *session = session_of(table);
        for (size_t i = 0; i < GS_COUNT(filters); i++)
            assert_true(check_filter(session, filters[i]) > 0);
        for (size_t count = 1; count <= 256; count *= 4) {
            char *filter = scattered_shapes(&random, count, 0.01 / sqrt((double)count));
            check_filter(session, filter);
            free(filter);
        }
        gs_session_free(session);
        gs_table_close(table);
    }
}

TEST(a_small_shape_fetches_no_geoids)
{
    gs_error err;
    gs_table *table = make_table((table_kind){"small", .sort_key = GS_GEOID});
    gs_session *session = session_of(table);
    char *sql = gs_format("select count(*) from events where %s", yard);
    gs_query_statistics read;
    /* The first time fetches the footer too. */
    for (size_t i = 0; i < 2; i++) {
        gs_batch rows;
        assert_ok(gs_query_all(session, sql, NULL, &rows, &read, &err));
        gs_batch_free(&rows);
    }
    assert_uint_in_range(read.bytes.read, 2 * PAGE_BYTES, 2 * PAGE_BYTES + 200);
    assert_uint_in_range(read.rows.read, 1, 50);
    free(sql);
    gs_session_free(session);
    gs_table_close(table);
}

TEST(damage_to_a_searched_page_is_reported)
{
    gs_error err;
    gs_table *table = make_table((table_kind){"damaged", .sort_key = GS_GEOID});
    gs_scan *scan = scan_table(table, GS_ALL_TIME);
    const gs_data_file *file = gs_scan_files(scan)->items[0];
    FILE *stream = fopen(gs_fs_plain_path(gs_data_file_path(file)), "r+");
    assert_non_null(stream);
    for (long at = PAGE_BYTES / 2; at < gs_data_file_size(file) - PAGE_BYTES; at += PAGE_BYTES / 2)
        assert_true(fseek(stream, at, SEEK_SET) == 0 && fputs("damage", stream) >= 0);
    fclose(stream);
    gs_session *session = session_of(table);
    char *sql = gs_format("select count(*) from events where %s", yard);
    assert_fails(gs_query_all(session, sql, NULL, &(gs_batch){0}, NULL, &err), GS_FAILED, "CRC");
    free(sql);
    gs_session_free(session);
    gs_scan_close(scan);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_find_the_rows_that_a_whole_scan_does),
        cmocka_unit_test(a_small_shape_fetches_no_geoids),
        cmocka_unit_test(damage_to_a_searched_page_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
