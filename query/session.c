#include "query/session.h"

#include "core/parallel.h"
#include "query/engine/execution.h"
#include "query/rewrite/guard.h"
#include "query/rewrite/views.h"

#include <strings.h>

struct gs_session {
    gs_session_options options; /* with the defaults filled in */
    gs_relations relations;
    pthread_mutex_t lock;
    GS_LIST(gs_engine *) idle_engines;
};

gs_session *gs_session_new(const gs_session_options *options)
{
    gs_session *session = gs_alloc(1, sizeof *session);
    session->options = *options;
    if (options->threads == 0)
        session->options.threads = gs_processor_count();
    if (options->memory_bytes == 0)
        session->options.memory_bytes = gs_memory_limit_bytes() / 2;
    pthread_mutex_init(&session->lock, NULL);
    return session;
}

const gs_session_options *gs_session_options_of(const gs_session *session)
{
    return &session->options;
}

void gs_session_free(gs_session *session)
{
    if (!session)
        return;
    for (size_t i = 0; i < session->idle_engines.count; i++)
        gs_engine_close(session->idle_engines.items[i]);
    gs_relations_free(&session->relations);
    pthread_mutex_destroy(&session->lock);
    free(session->idle_engines.items);
    free(session);
}

void gs_session_add_iceberg(gs_session *session, const char *name, gs_fs *fs, const char *location,
                            gs_table_name table_name)
{
    gs_relation *relation = gs_relations_add(&session->relations, name);
    relation->fs = fs;
    relation->table_name = table_name;
    relation->location = gs_strdup(location);
    relation->footers = gs_footer_cache_new(fs);
}

void gs_session_add_rollups(gs_session *session, const gs_rollups_options *rollups, gs_fs *fs,
                            const char *location, gs_table_name table_name)
{
    for (size_t i = 0; i < rollups->count; i++) {
        gs_session_add_iceberg(session, rollups->items[i].name, fs, location, table_name);
        gs_relation *relation = session->relations.items[session->relations.count - 1];
        relation->rollups = rollups;
        relation->rollup = &rollups->items[i];
        for (gs_rollup_part part = 0; part < GS_PARTS; part++) {
            char *name = gs_format("%s%s", relation->name, gs_rollup_part_suffixes[part]);
            gs_relation *added = gs_relations_add(&session->relations, name);
            added->whole = relation;
            added->part = part;
            free(name);
        }
    }
}

void gs_session_add_view(gs_session *session, const char *name, const char *select)
{
    gs_relations_add(&session->relations, name)->select = gs_strdup(select);
}

void gs_session_add_config_view(gs_session *session, const gs_view_options *view)
{
    gs_relations_add(&session->relations, view->name)->view = view;
}

void gs_session_add_rows(gs_session *session, const char *name, gs_row_source source)
{
    gs_relations_add(&session->relations, name)->source = source;
}

gs_status gs_session_check_view(gs_session *session, const gs_view_options *view, gs_error *err)
{
    for (size_t i = 0; i < session->relations.count; i++) {
        const gs_relation *other = session->relations.items[i];
        if (other->view != view && strcasecmp(other->name, view->name) == 0)
            return gs_fail(err, GS_BAD_INPUT,
                           "queries have a table \"%s\" already; choose another name", view->name);
    }
    if (gs_guard_reserves(view->name))
        return gs_fail(err, GS_BAD_INPUT, "names that start so are the engine's; choose another");
    gs_execution execution;
    json_t *query = NULL;
    gs_status status = gs_session_begin(session, &execution, err);
    if (status == GS_OK)
        status = gs_view_parse(&execution, view->select, &query, err);
    json_decref(query);
    gs_session_end(session, &execution);
    return status;
}

gs_status gs_session_check_name(const gs_session *session, const char *name, gs_error *err)
{
    gs_strings names = gs_relations_names(&session->relations);
    bool is_known = gs_strings_contain_any_case(&names, name);
    gs_strings_free(&names);
    return is_known ? GS_OK
                    : gs_relations_fail_unknown(&session->relations, gs_bytes_of(name), err);
}

gs_status gs_session_begin(gs_session *session, gs_execution *execution, gs_error *err)
{
    *execution = (gs_execution){&session->options, &session->relations, &session->relations,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&session->lock);
    if (session->idle_engines.count > 0)
        execution->engine = session->idle_engines.items[--session->idle_engines.count];
    pthread_mutex_unlock(&session->lock);
    gs_status status =
        execution->engine ? GS_OK : gs_engine_open(execution->options, &execution->engine, err);
    if (status != GS_OK)
        return status;
    execution->engine->execution = execution;
    if (duckdb_connect(execution->engine->database, &execution->connection) != DuckDBSuccess)
        return gs_fail(err, GS_FAILED, "cannot connect to DuckDB");
    return GS_OK;
}

void gs_session_end(gs_session *session, gs_execution *execution)
{
    duckdb_disconnect(&execution->connection);
    if (execution->engine && !execution->is_engine_changed) {
        execution->engine->execution = NULL;
        pthread_mutex_lock(&session->lock);
        *gs_list_add(&session->idle_engines) = execution->engine;
        pthread_mutex_unlock(&session->lock);
    } else {
        gs_engine_close(execution->engine);
    }
    gs_execution_free(execution);
}
