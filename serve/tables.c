/* The overview of a config's tables, and the long poll for their next commit. */
#include "serve/tables.h"

#include "core/clock.h"
#include "core/column_number.h"
#include "core/json.h"
#include "serve/services.h"

#include <strings.h>

enum {
    LONGEST_WAIT_MS = 20000,
    POLL_MS = 25,
};

gs_status gs_tables_check(const gs_tables *tables, gs_error *err)
{
    return tables->watcher && gs_table_watcher_check(tables->watcher, err) != GS_OK ? GS_UNAVAILABLE
                                                                                    : GS_OK;
}

gs_status gs_tables_check_for(const gs_tables *tables, const gs_strings *grant, gs_error *err)
{
    gs_status status = gs_tables_check(tables, err);
    return status != GS_OK && grant ? gs_fail(err, status, "the tables cannot be read now")
                                    : status;
}

bool gs_tables_is_kpi(const gs_settings *settings, const gs_column *column)
{
    static const char *const own[] = {GS_LONGITUDE, GS_LATITUDE,         GS_CELL_ID,
                                      GS_HEIGHT,    GS_SOURCE_PARTITION, GS_SOURCE_OFFSET};
    for (size_t i = 0; i < GS_COUNT(own); i++)
        if (strcasecmp(column->name, own[i]) == 0)
            return false;
    if (gs_strings_contain_any_case(&settings->mapping.reserved, column->name))
        return false;
    return column->type.kind >= GS_INT32 && column->type.kind <= GS_DECIMAL;
}

/* Those that a view can be filtered by. */
static json_t *describe_columns(const gs_schema *schema)
{
    json_t *columns = json_array();
    for (size_t i = 0; i < schema->columns.count; i++) {
        const gs_column *column = &schema->columns.items[i];
        if (!gs_type_is_nested(column->type) && column->type.kind != GS_BINARY)
            json_array_append_new(columns, json_pack("{ss sb}", "name", column->name, "is_number",
                                                     gs_type_is_number(column->type)));
    }
    return columns;
}

static json_t *describe_bulk(const gs_table_state *state)
{
    if (gs_period_covers(state->bounds.bulk, state->bounds.span) ||
        gs_period_is_empty(state->bounds.span))
        return NULL;
    return json_pack("{ss ss}", "from", gs_timestamp_format(state->bounds.bulk.from_us).text, "to",
                     gs_timestamp_format(state->bounds.bulk.until_us).text);
}

static json_t *describe_grids(const gs_rollups_options *rollups)
{
    json_t *grids = json_array();
    for (const gs_rollup_options *rollup = rollups->items; rollup < rollups->items + rollups->count;
         rollup++) {
        if (!rollup->grid)
            continue;
        json_t *kpis = json_object();
        for (size_t i = 0; i < rollup->kpi_count; i++)
            gs_json_set_text(kpis, rollup->kpis[i].column,
                             rollup->kpis[i].by_power ? "power_mean" : "mean");
        json_array_append_new(grids, json_pack("{ss ss? so}", "rollup", rollup->name, "grid",
                                               rollup->grid->type, "kpis", kpis));
    }
    return grids;
}

static json_t *describe_events(const gs_tables *tables)
{
    const gs_settings *settings = tables->table_context.settings;
    gs_table_state state = gs_table_watcher_state(tables->watcher);
    json_t *kpis = json_array();
    for (size_t i = 0; i < state.schema.columns.count; i++)
        if (gs_tables_is_kpi(settings, &state.schema.columns.items[i]))
            json_array_append_new(kpis, json_string(state.schema.columns.items[i].name));
    gs_box box = state.bounds.extent;
    json_t *bbox = state.bounds.has_extent ? json_pack("[ffff]", box.west_deg, box.south_deg,
                                                       box.east_deg, box.north_deg)
                                           : NULL;
    bool has_span = !gs_period_is_empty(state.bounds.span);
    json_t *events = json_pack(
        "{sI sI so sb sb ss? ss? so?}", "version", (json_int_t)state.version, "rows",
        (json_int_t)state.rows, "kpis", kpis, "has_cells",
        gs_batch_find(&state.schema, GS_CELL_ID) != NULL, "has_height",
        gs_batch_find(&state.schema, GS_HEIGHT) != NULL, "first",
        has_span ? gs_timestamp_format(state.bounds.span.from_us).text : NULL, "last",
        has_span ? gs_timestamp_format(state.bounds.span.until_us - 1).text : NULL, "bbox", bbox);
    json_object_update_new(events, json_pack("{so so?}", "columns", describe_columns(&state.schema),
                                             "bulk", describe_bulk(&state)));
    gs_table_state_free(&state);
    return events;
}

static gs_status get_overview(void *context, gs_request *request, gs_error *err)
{
    (void)err;
    const gs_tables *tables = context;
    const gs_settings *settings = tables->table_context.settings;
    json_t *layers = json_array();
    for (size_t i = 0; i < settings->enrich.layer_count; i++)
        json_array_append_new(layers, json_string(settings->enrich.layers[i].name));
    const gs_caller *caller = gs_request_caller(request);
    return gs_reply_json(request, 200, NULL,
                         json_pack("{ss sb so? sb so so sf ss? ss?}", "user", caller->name,
                                   "is_admin", (caller->rights & GS_ADMIN) != 0, "events",
                                   tables->watcher ? describe_events(tables) : NULL, "has_catalog",
                                   settings->catalog != NULL, "layers", layers, "grids",
                                   describe_grids(&settings->rollups), "query_seconds",
                                   (double)settings->server->query_time_ms / 1000, "tiles",
                                   settings->server->tiles, "tiles_credit",
                                   settings->server->tiles_credit));
}

static gs_status wait_for_change(void *context, gs_request *request, gs_error *err)
{
    gs_tables *tables = context;
    if (!tables->watcher)
        return gs_fail(err, GS_NOT_FOUND, "this config has no table");
    const char *known = gs_request_parameter(request, "version");
    int64_t deadline_ms = gs_monotonic_ms() + LONGEST_WAIT_MS;
    int viewers = ++tables->waiting;
    while (known && strtoll(known, NULL, 10) == gs_table_watcher_version(tables->watcher) &&
           gs_monotonic_ms() < deadline_ms && !gs_request_is_abandoned(request)) {
        viewers = tables->waiting;
        gs_sleep_ms(POLL_MS);
    }
    tables->waiting--;
    if (gs_tables_check(tables, err) != GS_OK)
        return GS_UNAVAILABLE;
    json_t *events = describe_events(tables);
    gs_json_set_int(events, "viewers", viewers);
    return gs_reply_json(request, 200, NULL, events);
}

static gs_status open_tables(const gs_settings *settings, void *base, void **context, gs_error *err)
{
    (void)base;
    gs_tables *tables = *context = gs_alloc(1, sizeof *tables);
    gs_table_context *table_context = &tables->table_context;
    table_context->settings = settings;
    tables->layers = gs_layer_cache_new(table_context);
    gs_status status = GS_OK;
    if (settings->table.location)
        status = gs_fs_open(settings->table.location, &settings->table.fs, &table_context->fs, err);
    if (status == GS_OK && table_context->fs)
        status = gs_table_watcher_start(table_context, &tables->watcher, err);
    if (status == GS_OK)
        status = gs_sql_pool_open(table_context, &tables->sql, err);
    tables->answers = gs_answer_cache_new(tables->sql);
    return status;
}

static void close_tables(void *context)
{
    gs_tables *tables = context;
    gs_answer_cache_free(tables->answers);
    gs_sql_pool_close(tables->sql);
    gs_table_watcher_stop(tables->watcher);
    gs_layer_cache_free(tables->layers);
    gs_table_context_close(&tables->table_context);
    free(tables);
}

static gs_status check_tables(void *tables, gs_error *err)
{
    return gs_tables_check(tables, err);
}

const gs_service gs_tables_service = {
    .routes =
        (const gs_route[]){
            {"GET", "/api/overview", GS_READ, get_overview},
            {"GET", "/api/events", GS_READ, wait_for_change},
            {0},
        },
    .open = open_tables,
    .close = close_tables,
    .check = check_tables,
};
