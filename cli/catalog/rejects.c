#include "catalog/intake/rejects.h"
#include "catalog/intake/provider.h"
#include "catalog/json.h"
#include "cli/catalog/commands.h"
#include "pipeline/config/server.h"

#include <stdio.h>

static void print_rejects(const json_t *rejects, bool as_json)
{
    for (size_t i = 0; i < json_array_size(rejects); i++) {
        const json_t *reject = json_array_get(rejects, i);
        const char *provider = gs_json_text_or_null(reject, "provider");
        if (as_json)
            json_dumpf(reject, stdout, JSON_COMPACT);
        else
            printf("%s  %.19sZ  %s  %s\n    %s", gs_json_text(reject, "id"),
                   gs_json_text(reject, "time"), provider ? provider : "(no provider)",
                   gs_json_text(reject, "from"), gs_json_text(reject, "reason"));
        putchar('\n');
    }
}

static gs_status print_bytes(gs_catalog *catalog, const char *sender, const char *id, gs_error *err)
{
    gs_buffer bytes = {0};
    gs_status status = gs_intake_reject_bytes(catalog, sender, id, &bytes, err);
    if (status == GS_OK)
        fwrite(bytes.data, 1, bytes.size, stdout);
    gs_buffer_free(&bytes);
    return status;
}

/* A misspelt name must not pass for a sender that has no rejects. */
static gs_status check_sender(const gs_catalog_context *context, const char *sender, gs_error *err)
{
    if (gs_token_has_right(context->settings->server, sender, GS_PUSH))
        return GS_OK;
    json_t *provider;
    gs_status status = gs_provider_get(context->catalog, sender, &provider, err);
    json_decref(provider);
    return status;
}

static gs_status act(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    const char *sender = arguments->operands.count > 1 ? arguments->operands.items[1] : NULL,
               *id = gs_arguments_text(arguments, "show");
    json_t *rejects = NULL;
    gs_status status = gs_intake_rejects(context->catalog, sender, &rejects, err);
    if (status == GS_OK && sender && json_array_size(rejects) == 0)
        status = check_sender(context, sender, err);
    if (status == GS_OK && id)
        status = print_bytes(context->catalog, sender, id, err);
    else if (status == GS_OK && gs_arguments_text(arguments, "clear"))
        status = gs_intake_rejects_clear(context->catalog, sender, err);
    else if (status == GS_OK)
        print_rejects(rejects, gs_arguments_text(arguments, "json"));
    json_decref(rejects);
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
