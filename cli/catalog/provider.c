#include "catalog/intake/provider.h"
#include "catalog/json.h"
#include "cli/catalog/commands.h"
#include "core/log.h"

#include <stdio.h>
#include <sys/stat.h>

enum {
    DEFAULT_EVERY_S = 3600
};

static const gs_option rule_options[] = {
    {"collection", "PATTERN",
     "a collection that it may write, such as 'landsat-*'; may be repeated", 0},
    {"format", "NAME", "a format that it may send; may be repeated (default: any)", 0},
    {"id", "PATTERN", "what its Items' ids look like; may be repeated", 0},
    {"file", "PATTERN", "what its metadata files are named; may be repeated", 0},
    {"data-file", "PATTERN", "what the data files in its records are named; may be repeated", 0},
    {"quicklooks", "URL", "another origin that its quick-looks may be on; may be repeated", 0},
    {"folder", "PATH", "pull the files in this folder", 0},
    {"stac-api", "URL", "pull from this STAC API, or this search or collection in it", 0},
    {"static", "URL", "pull the static STAC catalog that starts here", 0},
    {"cmr", "URL", "pull this CMR granule search", 0},
    {"every", "DURATION", "how often to pull, such as 15m or 1d (default: 1h)", 0},
    {"auth-env", "NAME", "the environment variable that holds pulls' Authorization header", 0},
    {"no-pull", NULL, "stop pulling", 0},
    {0},
};

static gs_status read_lists(const gs_arguments *arguments, json_t *provider, gs_error *err)
{
    static const char *const lists[][2] = {
        {"collection", "collections"},
        {"format", "formats"},
        {"id", "ids"},
        {"file", "files"},
        {"data-file", "data_files"},
        {"quicklooks", "quicklooks"},
    };
    for (size_t i = 0; i < GS_COUNT(lists); i++) {
        const gs_strings *values = gs_arguments_all(arguments, lists[i][0]);
        if (values->count > 0)
            json_object_del(provider, lists[i][1]);
        for (size_t k = 0; k < values->count; k++)
            if (*values->items[k] &&
                json_array_append_new(gs_json_ensure(provider, lists[i][1], json_array),
                                      json_string(values->items[k])) != 0)
                return gs_fail(err, GS_BAD_USAGE, "--%s must be UTF-8", lists[i][0]);
    }
    return GS_OK;
}

static gs_status read_source(const gs_arguments *arguments, json_t *pull, gs_error *err)
{
    static const char *const sources[] = {"folder", "stac-api", "static", "cmr"};
    size_t count = 0;
    for (size_t i = 0; i < GS_COUNT(sources); i++) {
        const char *address = gs_arguments_text(arguments, sources[i]);
        if (!address)
            continue;
        if (count++ > 0)
            return gs_fail(err, GS_BAD_USAGE, "a provider is pulled from one source");
        gs_json_set_text(pull, "from", sources[i]);
        gs_json_set_text(pull, "address", address);
    }
    const char *folder = gs_arguments_text(arguments, "folder");
    if (!folder)
        return GS_OK;
    struct stat info;
    char *path = realpath(folder, NULL);
    bool is_folder = path && stat(path, &info) == 0 && S_ISDIR(info.st_mode) &&
                     json_object_set_new(pull, "address", json_string(path)) == 0;
    free(path);
    return is_folder ? GS_OK : gs_fail(err, GS_BAD_USAGE, "%s is not a folder", folder);
}

static gs_status read_pull(const gs_arguments *arguments, json_t *provider, gs_error *err)
{
    json_t *pull = gs_json_ensure(provider, "pull", json_object);
    const char *variable = gs_arguments_text(arguments, "auth-env");
    const char *every = gs_arguments_text(arguments, "every");
    int64_t every_ms = 0;
    gs_status status = read_source(arguments, pull, err);
    if (every && (!gs_duration_parse(every, &every_ms) || every_ms == 0))
        status = gs_fail(err, GS_BAD_USAGE, "--every needs a duration such as 30s, 15m, 2h or 1d");
    if (variable)
        gs_json_set_text(pull, "auth_env", variable);
    if (every_ms > 0)
        gs_json_set_int(pull, "every_s", (every_ms + 999) / 1000);
    if (json_object_size(pull) == 0 || gs_arguments_text(arguments, "no-pull"))
        json_object_del(provider, "pull");
    else if (!json_object_get(pull, "every_s"))
        gs_json_set_int(pull, "every_s", DEFAULT_EVERY_S);
    return status;
}

static gs_catalog_intake intake_of(const gs_catalog_context *context)
{
    return (gs_catalog_intake){.catalog = context->catalog,
                               .conversion = context->settings->catalog->conversion};
}

static gs_status change(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    const char *verb = gs_command_word(arguments->command), *name = arguments->operands.items[1];
    bool is_new = strcmp(verb, "add") == 0, sets_rules = strcmp(verb, "token") != 0;
    gs_catalog_intake intake = intake_of(context);
    json_t *provider = is_new ? json_pack("{so}", "name", gs_state_text(name)) : NULL;
    gs_status status = is_new ? GS_OK : gs_provider_get(context->catalog, name, &provider, err);
    if (status == GS_OK && sets_rules)
        status = read_lists(arguments, provider, err);
    if (status == GS_OK && sets_rules)
        status = read_pull(arguments, provider, err);
    char *token =
        status == GS_OK && (is_new || !sets_rules) ? gs_provider_issue_token(provider) : NULL;
    if (status == GS_OK)
        status = gs_provider_save(&intake, provider, is_new, err);
    if (status == GS_OK && token) {
        gs_log(GS_LOG_INFO, "this is the token of %s; it cannot be shown again", name);
        puts(token);
    }
    free(token);
    json_decref(provider);
    return status;
}

static gs_status remove_provider(const gs_arguments *arguments, gs_catalog_context *context,
                                 gs_error *err)
{
    gs_catalog_intake intake = intake_of(context);
    return gs_provider_remove(&intake, arguments->operands.items[1], err);
}

static void print_for_people(const json_t *provider)
{
    const json_t *pull = json_object_get(provider, "pull"),
                 *status = json_object_get(provider, "status");
    const json_t *collections = json_object_get(provider, "collections");
    printf("%s\n    writes", gs_json_text(provider, "name"));
    for (size_t i = 0; i < json_array_size(collections); i++)
        printf(" %s", json_string_value(json_array_get(collections, i)));
    printf("\n    %lld rejected, %lld to retry\n", (long long)gs_json_int(status, "rejects"),
           (long long)gs_json_int(status, "retries"));
    if (pull)
        printf("    pulls %s %s every %lld s\n", gs_json_text(pull, "from"),
               gs_json_text(pull, "address"), (long long)gs_json_int(pull, "every_s"));
    if (*gs_json_text(status, "finished"))
        printf("    last finished %.19sZ\n", gs_json_text(status, "finished"));
    if (*gs_json_text(status, "error"))
        printf("    failing: %s\n", gs_json_text(status, "error"));
}

static gs_status list(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    json_t *providers, *provider;
    size_t i;
    gs_status status = gs_providers_describe(context->catalog, &providers, err);
    json_array_foreach(providers, i, provider)
    {
        if (gs_arguments_text(arguments, "json")) {
            json_dumpf(provider, stdout, JSON_COMPACT);
            putchar('\n');
        } else {
            print_for_people(provider);
        }
    }
    json_decref(providers);
    return status;
}

const gs_command gs_catalog_provider_command = {
    .name = "catalog provider",
    .summary = "Register who may push records, and what is pulled",
    .subcommands =
        (const gs_command *const[]){
            &(const gs_command){
                .name = "catalog provider add",
                .operands = "CONFIG NAME",
                .summary = "Register a provider, and print its token",
                .example = "geosluice catalog provider add pipeline.yaml usgs --collection "
                           "'landsat-*' --folder incoming",
                .options = rule_options,
                .run_on_catalog = change,
                .opening = GS_CATALOG_OR_NEW,
            },
            &(const gs_command){
                .name = "catalog provider set",
                .operands = "CONFIG NAME",
                .summary = "Replace the rules that are given; an empty pattern lifts one",
                .example = "geosluice catalog provider set pipeline.yaml usgs --every 10m",
                .options = rule_options,
                .run_on_catalog = change,
                .opening = GS_CATALOG_OR_NEW,
            },
            &(const gs_command){
                .name = "catalog provider token",
                .operands = "CONFIG NAME",
                .summary = "Print a new token for a provider, and void the old one",
                .example = "geosluice catalog provider token pipeline.yaml usgs",
                .run_on_catalog = change,
                .opening = GS_CATALOG_OR_NEW,
            },
            &(const gs_command){
                .name = "catalog provider remove",
                .operands = "CONFIG NAME",
                .summary = "Forget a provider with its retries and rejects; its records stay",
                .example = "geosluice catalog provider remove pipeline.yaml usgs",
                .run_on_catalog = remove_provider,
            },
            &(const gs_command){
                .name = "catalog provider list",
                .operands = "CONFIG",
                .summary = "List the providers, and how their pulls are going",
                .example = "geosluice catalog provider list pipeline.yaml",
                .options =
                    (const gs_option[]){
                        {"json", NULL, "one JSON object a line, with every rule", 0}, {0}},
                .run_on_catalog = list,
            },
            NULL,
        },
};
