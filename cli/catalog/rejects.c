#include "catalog/intake/provider.h"
#include "catalog/json.h"
#include "catalog/store/provenance.h"
#include "cli/catalog/commands.h"

#include <stdio.h>

static gs_status print_rejects(gs_catalog *catalog, const char *provider, bool as_json,
                               gs_error *err)
{
    json_t *rejects = NULL, *reject;
    size_t i;
    gs_status status = gs_provider_rejects(catalog, provider, &rejects, err);
    json_array_foreach(rejects, i, reject)
    {
        json_object_set_new(reject, "provider", *provider ? json_string(provider) : json_null());
        if (as_json)
            json_dumpf(reject, stdout, JSON_COMPACT);
        else
            printf("%s  %.19sZ  %s  %s\n    %s", gs_json_text(reject, "id"),
                   gs_json_text(reject, "time"), *provider ? provider : "(no provider)",
                   gs_json_text(reject, "from"), gs_json_text(reject, "reason"));
        putchar('\n');
    }
    json_decref(rejects);
    return status;
}

static gs_status print_original(gs_catalog *catalog, const gs_strings *providers, const char *id,
                                gs_error *err)
{
    gs_buffer bytes = {0};
    gs_status status = GS_NOT_FOUND;
    for (size_t i = 0; i < providers->count && status == GS_NOT_FOUND; i++)
        status = gs_catalog_original(
            catalog,
            (gs_catalog_key){gs_state_kind_of(GS_REJECT, providers->items[i]).text, NULL, id},
            &bytes, err);
    if (status == GS_OK)
        fwrite(bytes.data, 1, bytes.size, stdout);
    gs_buffer_free(&bytes);
    return status == GS_NOT_FOUND ? gs_fail(err, status, "no reject \"%s\" has any bytes", id)
                                  : status;
}

static gs_status name_providers(const gs_arguments *arguments, gs_catalog *catalog, gs_strings *out,
                                gs_error *err)
{
    json_t *found = NULL, *provider;
    const char *name = arguments->operands.count > 1 ? arguments->operands.items[1] : NULL;
    gs_strings_add(out, name ? name : "");
    gs_status status = name ? gs_provider_get(catalog, name, &found, err)
                            : gs_catalog_list(catalog, GS_PROVIDER, &found, err);
    if (!name)
        json_object_foreach(found, name, provider) gs_strings_add(out, name);
    json_decref(found);
    return status;
}

static gs_status act(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    gs_strings providers = {0};
    const char *id = gs_arguments_text(arguments, "show");
    gs_status status = name_providers(arguments, context->catalog, &providers, err);
    if (status == GS_OK && id)
        status = print_original(context->catalog, &providers, id, err);
    else if (status == GS_OK && gs_arguments_text(arguments, "clear"))
        status = gs_provider_clear_rejects(context->catalog, (const char *const *)providers.items,
                                           providers.count, err);
    else
        for (size_t i = 0; i < providers.count && status == GS_OK; i++)
            status = print_rejects(context->catalog, providers.items[i],
                                   gs_arguments_text(arguments, "json"), err);
    gs_strings_free(&providers);
    return status;
}

const gs_command gs_catalog_rejects_command = {
    .name = "catalog rejects",
    .operands = "CONFIG [PROVIDER]",
    .summary = "List the pushed and pulled records that were refused, with the reasons",
    .example = "geosluice catalog rejects pipeline.yaml usgs",
    .options =
        (const gs_option[]){
            {"json", NULL, "one JSON object a line", 0},
            {"show", "ID", "print the bytes of this reject", 0},
            {"clear", NULL, "forget them", 0},
            {0},
        },
    .run_on_catalog = act,
};
