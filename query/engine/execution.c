#include "query/engine/execution.h"

#include "core/text.h"
#include "query/sql/tokens.h"

#include <search.h>

void gs_execution_restrict(gs_execution *execution, const gs_strings *grant)
{
    const gs_relations *all = execution->all_relations;
    for (size_t i = 0; i < all->count; i++)
        if (gs_strings_contain_any_case(grant, all->items[i]->name))
            *gs_list_add(&execution->granted) = all->items[i];
    execution->relations = &execution->granted;
    execution->grant = grant;
}

gs_relation *gs_execution_find(const gs_execution *execution, const char *name)
{
    if (gs_text_starts_with(name, GS_INTERNAL_PREFIX))
        return gs_relations_find(execution->all_relations, name + strlen(GS_INTERNAL_PREFIX));
    return gs_relations_find(
        gs_text_starts_with(name, "gs_") ? execution->all_relations : execution->relations, name);
}

const gs_expanded_view *gs_execution_view(const gs_execution *execution,
                                          const gs_relation *relation)
{
    for (size_t i = 0; i < execution->views.count; i++)
        if (execution->views.items[i].relation == relation)
            return &execution->views.items[i];
    return NULL;
}

void gs_execution_clear_table_refs(gs_execution *execution)
{
    for (size_t i = 0; i < execution->table_refs.count; i++)
        gs_condition_free(&execution->table_refs.items[i].condition);
    execution->table_refs.count = execution->table_refs_bound = 0;
    json_decref(execution->plan);
    execution->plan = NULL;
}

static void free_cached_set(void *known)
{
    gs_shape_set_free(((gs_cached_shape_set *)known)->set);
    free(known);
}

void gs_execution_free(gs_execution *execution)
{
    gs_execution_clear_table_refs(execution);
    tdestroy(execution->per_row_sets, free_cached_set);
    for (size_t i = 0; i < execution->sets.count; i++)
        gs_shape_set_free(execution->sets.items[i].set);
    for (size_t i = 0; i < execution->pins.count; i++)
        gs_relation_version_release(execution->pins.items[i].version);
    gs_list_free(&execution->id_lists, gs_id_set_free);
    for (size_t i = 0; i < execution->views.count; i++)
        free(execution->views.items[i].select);
    free(execution->views.items);
    free(execution->granted.items);
    free(execution->table_refs.items);
    free(execution->sets.items);
    free(execution->pins.items);
    pthread_mutex_destroy(&execution->lock);
}

/* Both parts of a rollup come from one version of it, or an event could be in both or neither. */
static gs_status pin(gs_execution *execution, gs_relation *relation, gs_relation_version **out,
                     gs_error *err)
{
    for (size_t i = 0; i < execution->pins.count; i++) {
        *out = execution->pins.items[i].version;
        if (execution->pins.items[i].relation == relation)
            return GS_OK;
    }
    gs_status status = relation->whole ? pin(execution, relation->whole, out, err)
                                       : gs_relation_current(relation, out, err);
    if (status == GS_OK && relation->whole)
        *out = gs_relation_version_part(*out, relation->part);
    if (status == GS_OK)
        *gs_list_add(&execution->pins) = (gs_pinned_relation){relation, *out};
    return status;
}

gs_status gs_execution_pin(gs_execution *execution, gs_relation *relation,
                           const gs_relation_version **out, gs_error *err)
{
    gs_relation_version *version;
    gs_status status = pin(execution, relation, &version, err);
    *out = version;
    return status;
}

/* ---- Failures ---- */

void gs_execution_note_failure(gs_execution *execution, gs_status status, const gs_error *err)
{
    pthread_mutex_lock(&execution->lock);
    if (execution->failure == GS_OK) {
        execution->failure = status;
        execution->failure_cause = *err;
    }
    pthread_mutex_unlock(&execution->lock);
}

static gs_status fail_unknown_table(const gs_execution *execution, const char *name, gs_error *err)
{
    const char *end = strstr(name, " does not exist");
    return gs_relations_fail_unknown(execution->relations,
                                     (gs_bytes){name, end ? (size_t)(end - name) : 0}, err);
}

/* The name in DuckDB's message about a missing ST_ function, or NULL. The message would advise
 * installing DuckDB's spatial extension, which cannot be loaded here. */
static const char *unknown_shape_function(const char *message)
{
    static const char before[] = "Function with name ";
    const char *name =
        gs_text_starts_with(message, "Catalog Error") ? strstr(message, before) : NULL;
    if (!name)
        return NULL;
    name += strlen(before);
    name += *name == '"';
    return gs_text_starts_with_any_case(name, "st_") ? name : NULL;
}

static gs_status fail_unknown_shape_function(const char *name, gs_error *err)
{
    gs_buffer known = {0};
    gs_engine_list_shape_functions(&known);
    gs_error_set(err, "there is no function \"%.*s\"; the ST_ functions are %s",
                 (int)strcspn(name, "\" "), name, gs_buffer_text(&known));
    gs_buffer_free(&known);
    return GS_BAD_INPUT;
}

gs_status gs_execution_fail(gs_execution *execution, const char *message, gs_error *err)
{
    static const char unknown_table[] = "Catalog Error: Table with name ";
    message = message ? message : "DuckDB failed";
    pthread_mutex_lock(&execution->lock);
    gs_status status =
        strstr(message, execution->failure_cause.message) ? execution->failure : GS_OK;
    *err = execution->failure_cause;
    execution->failure = GS_OK;
    pthread_mutex_unlock(&execution->lock);
    if (status != GS_OK)
        return status;
    if (gs_text_starts_with(message, unknown_table))
        return fail_unknown_table(execution, message + strlen(unknown_table), err);
    const char *function = unknown_shape_function(message);
    if (function)
        return fail_unknown_shape_function(function, err);
    if (gs_text_starts_with(message, "Out of Memory Error"))
        return gs_fail(err, GS_FAILED, "the query needs more than its %zu MB of memory",
                       execution->options->memory_bytes >> 20);
    execution->is_engine_changed |=
        gs_text_starts_with(message, "FATAL") || gs_text_starts_with(message, "INTERNAL");

    /* The excerpt that follows may be of SQL that the user did not write. */
    const char *excerpt = strstr(message, "\n\nLINE ");
    gs_error_set(err, "%.*s", (int)(excerpt ? (size_t)(excerpt - message) : strlen(message)),
                 message);
    for (char *at = err->message; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    return execution->is_engine_changed && !excerpt ? GS_FAILED : GS_BAD_INPUT;
}

gs_status gs_execution_fetch(gs_execution *execution, gs_results *results, gs_batch *out,
                             bool *more, gs_error *err)
{
    gs_status status = gs_results_append(results, out, more, err);
    const char *failure = duckdb_result_error(&results->result);
    return failure ? gs_execution_fail(execution, failure, err) : status;
}
