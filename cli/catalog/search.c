#include "catalog/search/search.h"
#include "catalog/formats/stac.h"
#include "catalog/record.h"
#include "cli/catalog/commands.h"
#include "core/log.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <stdio.h>
#include <unistd.h>

enum {
    DEFAULT_LIMIT = 10,
    PAGE_RECORDS = 1000,
};

/* Whoever can read the config can read the table. */
static const gs_viewer owner = {.is_admin = true};

/* A bare date stands for its first instant, or at the end of a period for its last. */
static void append_period_end(gs_buffer *out, gs_bytes text, int64_t into_day_us)
{
    int64_t time_us;
    if (gs_timestamp_parse(text, &time_us))
        gs_buffer_printf(
            out, "%s",
            gs_timestamp_format(time_us + (text.size == strlen("2024-06-01") ? into_day_us : 0))
                .text);
    else
        gs_buffer_append(out, text.data, text.size);
}

static gs_status set_period(json_t *parameters, const char *text, gs_error *err)
{
    const char *slash = strchr(text, '/');
    gs_buffer period = {0};
    append_period_end(&period, (gs_bytes){text, strcspn(text, "/")}, 0);
    gs_buffer_printf(&period, "/");
    append_period_end(&period, gs_bytes_of(slash ? slash + 1 : text), GS_DAY_US - 1);
    gs_status status = gs_search_set(parameters, "datetime", gs_buffer_text(&period), err);
    gs_buffer_free(&period);
    return status;
}

static gs_status read_parameters(const gs_arguments *arguments, json_t *parameters, gs_error *err)
{
    static const char *const names[][2] = {
        {"bbox", "bbox"},     {"intersects", "intersects"},  {"region", "regions"},
        {"id", "ids"},        {"collection", "collections"}, {"source", "sources"},
        {"theme", "themes"},  {"platform", "platforms"},     {"filter", "filter"},
        {"sortby", "sortby"}, {"fields", "fields"},
    };
    gs_buffer words = {0};
    for (size_t i = 1; i < arguments->operands.count; i++)
        gs_buffer_printf(&words, "%s ", arguments->operands.items[i]);
    gs_status status = gs_search_set(parameters, "q", gs_buffer_text(&words), err);
    gs_buffer_free(&words);
    for (size_t i = 0; i < GS_COUNT(names); i++) {
        const gs_strings *values = gs_arguments_all(arguments, names[i][0]);
        for (size_t at = 0; status == GS_OK && at < values->count; at++)
            status = gs_search_set(parameters, names[i][1], values->items[at], err);
    }
    const char *period = gs_arguments_text(arguments, "datetime");
    return status == GS_OK && period ? set_period(parameters, period, err) : status;
}

static void append_summary(gs_buffer *line, const json_t *record)
{
    gs_span span;
    gs_catalog_key key = gs_record_key(record);
    if (key.collection && gs_record_span(record, &span))
        gs_buffer_printf(line, "%.19s  ", gs_timestamp_format(span.time_us).text);
    char *rest =
        gs_format("%s%s%s  %s", key.collection ? key.collection : "", key.collection ? "/" : "",
                  key.id, gs_json_text(gs_stac_fields(record), "title"));
    gs_text_append_printable(line, gs_text_trim(gs_bytes_of(rest)));
    free(rest);
}

static void print_records(const gs_arguments *arguments, const json_t *parameters, json_t *records)
{
    bool as_json = gs_arguments_text(arguments, "json") || gs_arguments_text(arguments, "fields") ||
                   !isatty(STDOUT_FILENO);
    gs_buffer line = {0};
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *part = gs_search_fields(parameters, json_array_get(records, i));
        line.size = 0;
        if (as_json)
            gs_json_append(&line, part);
        else
            append_summary(&line, part);
        puts(gs_buffer_text(&line));
        json_decref(part);
    }
    gs_buffer_free(&line);
}

static gs_status print_matches(const gs_arguments *arguments, gs_catalog *catalog, gs_search search,
                               json_t *parameters, int64_t wanted, gs_error *err)
{
    gs_status status = GS_OK;
    for (bool more = true; status == GS_OK && more && wanted > 0;) {
        gs_search_page page;
        gs_json_set_int(parameters, "limit", GS_MIN(wanted, PAGE_RECORDS));
        status = gs_catalog_search(catalog, &search, &page, err);
        if (status == GS_OK)
            print_records(arguments, parameters, page.records);
        wanted -= (int64_t)json_array_size(page.records);
        more = page.token;
        if (more)
            gs_json_set_text(parameters, "token", page.token);
        if (more && wanted == 0)
            gs_log(GS_LOG_INFO, "there are more; raise --limit, or use --count");
        gs_search_page_free(&page);
    }
    return status;
}

static gs_status print_similar(const gs_arguments *arguments, gs_catalog *catalog, char *name,
                               const json_t *parameters, int64_t limit, gs_error *err)
{
    char *slash = strchr(name, '/');
    if (!slash || json_object_size(parameters) > (json_object_get(parameters, "fields") != NULL))
        return gs_fail(err, GS_BAD_USAGE, "--like takes COLLECTION/ID, and no other condition");
    *slash = '\0';
    json_t *items;
    gs_status status = gs_catalog_similar(
        catalog, owner, (gs_catalog_key){GS_ITEM, name, slash + 1}, (size_t)limit, &items, err);
    print_records(arguments, parameters, items);
    json_decref(items);
    return status;
}

static gs_status print_counts(gs_catalog *catalog, gs_search search, gs_error *err)
{
    json_t *counts;
    gs_status status = gs_catalog_count(catalog, &search, &counts, err);
    if (status == GS_OK) {
        json_dumpf(counts, stdout, JSON_INDENT(2) | JSON_SORT_KEYS);
        puts("");
    }
    json_decref(counts);
    return status;
}

static gs_status find(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    json_t *parameters = json_object();
    gs_search search = {parameters, owner,
                        .of_collections = gs_arguments_text(arguments, "list-collections")};
    char *like = gs_arguments_text(arguments, "like");
    int64_t limit = DEFAULT_LIMIT;
    gs_status status = gs_arguments_count(arguments, "limit", &limit, err);
    if (status == GS_OK)
        status = read_parameters(arguments, parameters, err);
    if (status == GS_OK)
        status = like ? print_similar(arguments, context->catalog, like, parameters, limit, err)
                 : gs_arguments_text(arguments, "count")
                     ? print_counts(context->catalog, search, err)
                     : print_matches(arguments, context->catalog, search, parameters, limit, err);
    json_decref(parameters);
    return status == GS_BAD_INPUT ? GS_BAD_USAGE : status;
}

const gs_command gs_catalog_search_command = {
    .name = "catalog search",
    .operands = "CONFIG [WORD...]",
    .summary = "Find records by text, place and time",
    .example = "geosluice catalog search pipeline.yaml floods --region district:4201 "
               "--datetime 2024-06-01/2024-06-30 --filter \"eo:cloud_cover < 10\"",
    .options =
        (const gs_option[]){
            {"bbox", "W,S,E,N", "touching this box", 0},
            {"intersects", "GEOJSON", "touching this geometry", 0},
            {"region", "LAYER:ID,...", "touching any of these regions", 0},
            {"datetime", "FROM[/TO]", "overlapping these dates or times; \"..\" is an open end", 0},
            {"collection", "ID,...", "in any of these collections", 0},
            {"id", "ID,...", "with any of these ids", 0},
            {"source", "NAME,...", "from any of these providers", 0},
            {"platform", "NAME,...", "from any of these platforms", 0},
            {"theme", "NAME,...", "with any of these themes", 0},
            {"filter", "CQL2", "meeting this condition, as text or JSON", 0},
            {"sortby", "[-]FIELD,...", "in this order (default: best match, then newest)", 0},
            {"fields", "[-]PATH,...", "print these members, or with \"-\" all but these", 0},
            {"limit", "N", "print at most this many (default: 10)", 0},
            {"count", NULL, "print counts by source, collection, platform, theme and month", 0},
            {"like", "COLLECTION/ID", "print the items most like this one", 0},
            {"list-collections", NULL, "find collections instead of items", 0},
            {"json", NULL, "one STAC object a line, on a terminal too", 0},
            {0},
        },
    .run_on_catalog = find,
};
