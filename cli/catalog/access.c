/* catalog restrict, grants and grant. */
#include "catalog/search/access.h"
#include "cli/catalog/commands.h"
#include "core/log.h"

#include <stdio.h>

static gs_status set_restriction(const gs_arguments *arguments, gs_catalog_context *context,
                                 gs_error *err)
{
    const char *id = arguments->operands.items[1];
    json_t *collection;
    if (gs_catalog_get(context->catalog, (gs_catalog_key){GS_COLLECTION, NULL, id}, &collection,
                       NULL, err) == GS_NOT_FOUND)
        gs_log(GS_LOG_WARNING, "%s yet", err->message);
    json_decref(collection);
    return gs_access_restrict(context->catalog, id, !gs_arguments_text(arguments, "lift"), err);
}

const gs_command gs_catalog_restrict_command = {
    .name = "catalog restrict",
    .operands = "CONFIG COLLECTION",
    .summary = "Show a collection's links only to users who are granted them",
    .example = "geosluice catalog restrict pipeline.yaml commercial-imagery",
    .options = (const gs_option[]){{"lift", NULL, "show them to everyone again", 0}, {0}},
    .run_on_catalog = set_restriction,
    .opening = GS_CATALOG_OR_NEW,
};

static gs_status list_grants(const gs_arguments *arguments, gs_catalog_context *context,
                             gs_error *err)
{
    (void)arguments;
    json_t *grants;
    gs_status status =
        gs_access_grants(context->catalog, (gs_viewer){.is_admin = true}, &grants, err);
    for (size_t i = 0; i < json_array_size(grants); i++) {
        json_dumpf(json_array_get(grants, i), stdout, 0);
        puts("");
    }
    json_decref(grants);
    return status;
}

const gs_command gs_catalog_grants_command = {
    .name = "catalog grants",
    .operands = "CONFIG",
    .summary = "List users' requests for access and their state, one JSON object a line",
    .example = "geosluice catalog grants pipeline.yaml",
    .run_on_catalog = list_grants,
};

static gs_status decide(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    char *const *operands = arguments->operands.items;
    json_t *grant;
    gs_status status = gs_access_decide(context->catalog, operands[2], operands[1],
                                        !gs_arguments_text(arguments, "deny"), &grant, err);
    json_decref(grant);
    return status;
}

const gs_command gs_catalog_grant_command = {
    .name = "catalog grant",
    .operands = "CONFIG COLLECTION USER",
    .summary = "Let a user see the links of a restricted collection",
    .example = "geosluice catalog grant pipeline.yaml commercial-imagery ana",
    .options =
        (const gs_option[]){{"deny", NULL, "refuse the request, or take a grant back", 0}, {0}},
    .run_on_catalog = decide,
};
