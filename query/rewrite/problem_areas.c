#include "query/rewrite/problem_areas.h"

#include "core/text.h"
#include "io/duckdb/quoting.h"
#include "query/engine/statement.h"
#include "query/rewrite/guard.h"

#include <strings.h>

typedef enum {
    ROLLUP,
    KPI,
    BELOW,
    ABOVE,
    FILTER,
    MIN_SAMPLES,
    MIN_SQUARES,
    PARAMETERS,
} parameter;

static const char *const parameter_names[PARAMETERS] = {
    "rollup", "kpi", "below", "above", "filter", "min_samples", "min_squares"};

typedef struct {
    gs_execution *execution;
    const gs_relations *relations;
    bool has_changed;
    gs_status status;
    gs_error *err;
} expansion;

typedef struct {
    json_t *arguments[PARAMETERS];
    const gs_rollup_options *rollup;
    const gs_kpi_options *kpi;
    char *kpi_prefix; /* of the rollup's columns */
} area_search;

/* ---- Reading the call ---- */

static gs_status read_arguments(const json_t *function, area_search *out, gs_error *err)
{
    for (size_t i = 0; gs_syntax_child(function, i); i++) {
        json_t *argument = gs_syntax_child(function, i);
        const char *name = gs_json_text(argument, "alias");
        size_t place = *name || i > KPI ? 0 : i;
        while ((*name || i > KPI) && place < PARAMETERS &&
               strcasecmp(name, parameter_names[place]) != 0)
            place++;
        if (place == PARAMETERS || out->arguments[place])
            return gs_fail(err, GS_BAD_INPUT,
                           "after a rollup and a KPI, it takes below, above, filter, min_samples "
                           "and min_squares, each once and by name, as in below := -110");
        gs_json_set_text(argument, "alias", "");
        out->arguments[place] = argument;
    }
    if (!out->arguments[BELOW] == !out->arguments[ABOVE])
        return gs_fail(err, GS_BAD_INPUT, "give one of below and above, as in below := -110");
    return GS_OK;
}

static gs_status read_text(const area_search *search, parameter which, const char **out,
                           gs_error *err)
{
    *out = json_string_value(gs_syntax_literal(search->arguments[which]));
    return *out ? GS_OK
                : gs_fail(err, GS_BAD_INPUT, "its %s is text in single quotes",
                          parameter_names[which]);
}

/* A dot stays in the name of a column of the events, and becomes _ if it leads to a member. */
static gs_status find_kpi_prefix(gs_execution *execution, gs_relation *relation,
                                 area_search *search, gs_error *err)
{
    search->kpi_prefix = gs_strdup(search->kpi->column);
    if (!strchr(search->kpi_prefix, '.'))
        return GS_OK;
    const gs_relation_version *version;
    gs_status status = gs_execution_pin(execution, relation, &version, err);
    char *count = gs_format("%s_count", search->kpi_prefix);
    if (status == GS_OK && !gs_batch_find(version->schema, count))
        for (char *dot = search->kpi_prefix; (dot = strchr(dot, '.'));)
            *dot = '_';
    free(count);
    return status;
}

static gs_status find_measure(const expansion *work, area_search *search, gs_error *err)
{
    const gs_relations *relations = work->relations;
    const char *name, *kpi;
    if (read_text(search, ROLLUP, &name, err) != GS_OK ||
        read_text(search, KPI, &kpi, err) != GS_OK)
        return GS_BAD_INPUT;
    gs_relation *relation = gs_relations_find(relations, name);
    if (!relation) {
        gs_relations_fail_unknown(relations, gs_bytes_of(name), err);
        return GS_BAD_INPUT;
    }
    search->rollup = relation->rollup;
    if (!search->rollup || !search->rollup->grid)
        return gs_fail(err, GS_BAD_INPUT, "\"%s\" is not a rollup with a grid", name);
    for (size_t i = 0; i < search->rollup->kpi_count; i++)
        if (strcasecmp(search->rollup->kpis[i].column, kpi) == 0)
            search->kpi = &search->rollup->kpis[i];
    return search->kpi
               ? find_kpi_prefix(work->execution, relation, search, err)
               : gs_fail(err, GS_BAD_INPUT, "the rollup \"%s\" has no KPI \"%s\"", name, kpi);
}

/* ---- Writing the query ---- */

/* The filter is the user's own SQL, so it passes the guard, and can close no parenthesis of ours.
 */
static gs_status append_rows(const expansion *work, const area_search *search, gs_buffer *sql)
{
    const char *filter = "true";
    gs_status status =
        search->arguments[FILTER] ? read_text(search, FILTER, &filter, work->err) : GS_OK;
    if (status != GS_OK)
        return status;
    gs_buffer rows = {0};
    gs_buffer_printf(&rows, "FROM ");
    gs_sql_append_name(&rows, search->rollup->name);
    gs_buffer_printf(&rows, " WHERE %s", filter);
    json_t *query = NULL;
    status = gs_statement_parse(work->execution, gs_buffer_text(&rows), &query, work->err);
    if (status == GS_OK && (work->execution->options->locked_down || !query))
        status = gs_guard_query(work->relations, query, work->err);
    if (status == GS_OK)
        status = gs_statement_deparse(work->execution, query, sql, work->err);
    json_decref(query);
    gs_buffer_free(&rows);
    return status == GS_OK ? GS_OK : gs_fail_in(work->err, status, "its filter");
}

static void append_kpi_column(gs_buffer *sql, const area_search *search, const char *suffix)
{
    char *name = gs_format("%s_%s", search->kpi_prefix, suffix);
    gs_sql_append_name(sql, name);
    free(name);
}

static gs_status append_parts(const expansion *work, const area_search *search, bool has_cells,
                              gs_buffer *sql)
{
    gs_buffer_printf(sql,
                     "WITH gs_parts AS MATERIALIZED (SELECT grid_code AS code, %s AS cell, sum(",
                     has_cells ? GS_CELL_ID "::VARCHAR" : "NULL::VARCHAR");
    append_kpi_column(sql, search, "count");
    gs_buffer_printf(sql, ")::BIGINT AS n, sum(");
    append_kpi_column(sql, search, search->kpi->by_power ? "power_sum" : "sum");
    gs_buffer_printf(sql, ") AS total FROM (");
    gs_status status = append_rows(work, search, sql);
    gs_buffer_printf(sql, ") GROUP BY 1, 2 HAVING n > 0)");
    return status;
}

static gs_status append_condition(const expansion *work, const char *left, json_t *right,
                                  gs_buffer *sql)
{
    if (!right)
        return GS_OK;
    gs_buffer_printf(sql, " AND %s (", left);
    gs_status status = gs_statement_deparse_expression(work->execution, right, sql, work->err);
    gs_buffer_printf(sql, ")");
    return status;
}

static gs_status append_query(const expansion *work, const area_search *search, gs_buffer *sql)
{
    json_t *const *given = search->arguments;
    bool has_cells = gs_strings_contain_any_case(&search->rollup->by, GS_CELL_ID);
    /* Rounding keeps a square whose values all equal the limit from falling on either side of it.
     */
    const char *mean = search->kpi->by_power
                           ? "round(10 * log10(nullif(sum(total), 0) / sum(n)), 9)"
                           : "sum(total) / sum(n)";
    gs_buffer name = {0};
    gs_sql_append_string(&name, gs_bytes_of(search->rollup->name));

    gs_status status = append_parts(work, search, has_cells, sql);
    gs_buffer_printf(
        sql, ", gs_squares AS (SELECT code, %s AS mean FROM gs_parts GROUP BY code HAVING true",
        mean);
    if (status == GS_OK)
        status = append_condition(work, given[BELOW] ? "mean <" : "mean >",
                                  given[given[BELOW] ? BELOW : ABOVE], sql);
    if (status == GS_OK)
        status = append_condition(work, "sum(n) >=", given[MIN_SAMPLES], sql);
    gs_buffer_printf(
        sql,
        "), gs_members AS MATERIALIZED (FROM gs_parts JOIN (SELECT unnest(codes) AS code,"
        " unnest(gs_number_areas(%s, array_to_string(codes, ' '))) AS area"
        " FROM (SELECT list(code) AS codes FROM gs_squares)) USING (code)),"
        " gs_areas AS (SELECT area, list(DISTINCT code) AS codes, sum(n)::BIGINT AS samples, %s AS "
        "mean"
        " FROM gs_members GROUP BY area HAVING true",
        gs_buffer_text(&name), mean);
    if (status == GS_OK)
        status = append_condition(work, "count(DISTINCT code) >=", given[MIN_SQUARES], sql);
    gs_buffer_printf(
        sql,
        "), gs_cells AS (SELECT area, list(cell ORDER BY n DESC, cell)[:3] AS cells FROM"
        " (SELECT area, cell, sum(n) AS n FROM gs_members WHERE cell IS NOT NULL GROUP BY ALL) "
        "GROUP BY area)"
        " SELECT row_number() OVER (ORDER BY samples DESC, len(codes) DESC, list_min(codes)) AS "
        "rank,"
        " len(codes) AS squares, samples, mean,%s"
        " gs_unite_cells(%s, array_to_string(list_sort(codes), ' ')) AS polygon"
        " FROM gs_areas LEFT JOIN gs_cells USING (area) ORDER BY rank",
        has_cells ? " cells," : "", gs_buffer_text(&name));
    gs_buffer_free(&name);
    return status;
}

/* ---- The walk ---- */

static gs_status expand(const expansion *work, json_t *call)
{
    area_search search = {0};
    gs_buffer sql = {0};
    json_t *query = NULL;
    gs_status status = read_arguments(json_object_get(call, "function"), &search, work->err);
    if (status == GS_OK)
        status = find_measure(work, &search, work->err);
    if (status == GS_OK)
        status = append_query(work, &search, &sql);
    if (status == GS_OK)
        status = gs_statement_parse(work->execution, gs_buffer_text(&sql), &query, work->err);
    gs_buffer_free(&sql);
    free(search.kpi_prefix);
    if (status != GS_OK)
        return gs_fail_in(work->err, status, GS_PROBLEM_AREAS);
    json_t *table = gs_syntax_table_of(query);
    json_object_set(table, "column_name_alias", json_object_get(call, "column_name_alias"));
    if (!*gs_json_text(call, "alias"))
        gs_json_set_text(call, "alias", GS_PROBLEM_AREAS);
    gs_syntax_replace(call, table);
    return GS_OK;
}

static gs_syntax_step expand_if_call(json_t *node, void *context)
{
    expansion *work = context;
    if (!gs_syntax_is(node, "type", "TABLE_FUNCTION") ||
        !gs_syntax_is(json_object_get(node, "function"), "function_name", GS_PROBLEM_AREAS))
        return GS_WALK_INTO;
    work->status = expand(work, node);
    work->has_changed = true;
    return work->status == GS_OK ? GS_WALK_PAST : GS_WALK_STOP;
}

gs_status gs_problem_areas_expand(gs_execution *execution, const gs_relations *relations,
                                  json_t *query, bool *has_changed, gs_error *err)
{
    expansion work = {execution, relations, .err = err};
    gs_syntax_walk(query, expand_if_call, &work);
    *has_changed |= work.has_changed;
    return work.status;
}
