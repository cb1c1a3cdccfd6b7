/* Runs one query again and again on one session, as a server's users would:
 *
 *     bench_query_client CONFIG BUILDINGS SQL_FILE USERS REPEATS
 *
 * It prints the result's rows as JSON, and then the CPU and the wall time of all but a first round.
 */
#include "bench/support/measure.h"
#include "core/parallel.h"
#include "io/csv/text_writer.h"
#include "pipeline/sql_session.h"
#include "query/tables/features.h"

typedef struct {
    gs_session *session;
    const char *sql;
    long repeats;
    bool prints;
} workload;

static gs_status act_as_user(void *context, size_t user, gs_error *err)
{
    const workload *work = context;
    gs_status status = GS_OK;
    for (long i = 0; i < work->repeats && status == GS_OK; i++) {
        gs_batch rows;
        gs_buffer text = {0};
        status = gs_query_all(work->session, work->sql, NULL, &rows, NULL, err);
        if (work->prints && user == 0) {
            gs_json_append_lines(&text, &rows);
            fputs(gs_buffer_text(&text), stdout);
        }
        gs_buffer_free(&text);
        gs_batch_free(&rows);
    }
    return status;
}

static double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(int count, char **words)
{
    if (count != 6)
        return 2;
    gs_error err;
    gs_settings *settings;
    gs_table_context table_context;
    gs_buffer sql = {0};
    or_exit(gs_settings_load(words[1], &settings, &err), &err);
    or_exit(gs_table_context_open(settings, &table_context, &err), &err);
    or_exit(gs_fs_read(table_context.fs, words[3], &sql, &err), &err);
    gs_session *session = gs_sql_session_open(&table_context, (gs_session_options){0});
    gs_sql_add_file(session, (gs_feature_file){.name = "buildings", .path = words[2]});

    size_t users = strtoul(words[4], NULL, 10);
    workload work = {session, gs_buffer_text(&sql), 1, true};
    or_exit(gs_parallel_for(users, users, act_as_user, &work, &err), &err);
    work = (workload){session, work.sql, strtol(words[5], NULL, 10), false};
    double cpu_s = cpu_seconds(), wall_s = wall_seconds();
    or_exit(gs_parallel_for(users, users, act_as_user, &work, &err), &err);
    printf("%f %f\n", cpu_seconds() - cpu_s, wall_seconds() - wall_s);

    gs_session_free(session);
    gs_table_context_close(&table_context);
    gs_settings_free(settings);
    gs_buffer_free(&sql);
    return 0;
}
