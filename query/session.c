#include "core/parallel.h"
#include "query/session_parts.h"

#include <strings.h>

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

void gs_session_free(gs_session *session)
{
    if (!session)
        return;
    for (size_t i = 0; i < session->idle_engines.count; i++)
        gs_engine_close(session->idle_engines.items[i]);
    for (size_t i = 0; i < session->relations.count; i++)
        gs_relation_free(session->relations.items[i]);
    pthread_mutex_destroy(&session->lock);
    free(session->idle_engines.items);
    free(session->relations.items);
    free(session);
}

static gs_relation *add_relation(gs_session *session, const char *name)
{
    return *gs_list_add(&session->relations) = gs_relation_new(name);
}

void gs_session_add_iceberg(gs_session *session, const char *name, gs_fs *fs, const char *location,
                            gs_table_name table_name)
{
    gs_relation *relation = add_relation(session, name);
    relation->fs = fs;
    relation->table_name = table_name;
    relation->location = gs_strdup(location);
    relation->footers = gs_footers_new(fs);
}

void gs_session_add_view(gs_session *session, const char *name, const char *select)
{
    add_relation(session, name)->select = gs_strdup(select);
}

void gs_session_add_rows(gs_session *session, const char *name, gs_row_source source)
{
    add_relation(session, name)->source = source;
}

gs_relation *gs_session_find(const gs_session *session, const char *name)
{
    for (size_t i = session->relations.count; i-- > 0;)
        if (strcasecmp(session->relations.items[i]->name, name) == 0)
            return session->relations.items[i];
    return NULL;
}

gs_strings gs_session_tables(const gs_session *session)
{
    gs_strings names = {0};
    for (size_t i = 0; i < session->relations.count; i++) {
        const gs_relation *relation = session->relations.items[i];
        if (gs_session_find(session, relation->name) == relation &&
            strncmp(relation->name, "gs_", 3) != 0)
            gs_strings_add(&names, relation->name);
    }
    return names;
}

void gs_session_append_tables(const gs_session *session, gs_buffer *out)
{
    gs_strings names = gs_session_tables(session);
    for (size_t i = 0; i < names.count; i++)
        gs_buffer_printf(out, "%s%s", i > 0 ? ", " : "", names.items[i]);
    gs_strings_free(&names);
}

gs_status gs_session_borrow_engine(gs_session *session, gs_engine **out, gs_error *err)
{
    pthread_mutex_lock(&session->lock);
    *out = session->idle_engines.count > 0
               ? session->idle_engines.items[--session->idle_engines.count]
               : NULL;
    pthread_mutex_unlock(&session->lock);
    return *out ? GS_OK : gs_engine_open(&session->options, out, err);
}

void gs_session_return_engine(gs_session *session, gs_engine *engine)
{
    pthread_mutex_lock(&session->lock);
    *gs_list_add(&session->idle_engines) = engine;
    pthread_mutex_unlock(&session->lock);
}
