/* catalog restrict, grants and grant. */
#include "catalog/search/access.h"
#include "cli/catalog/commands.h"
#include "pipeline/config/server.h"

#include <stdio.h>

static gs_status set_restriction(const gs_arguments *arguments, gs_catalog_context *context,
                                 gs_error *err)
{
    return gs_access_restrict(context->catalog, arguments->operands.items[1],
                              !gs_arguments_text(arguments, "lift"), err);
}

const gs_command gs_catalog_restrict_command = {
    .name = "catalog restrict",
    .operands = "CONFIG COLLECTION",
    .summary = "Show a collection's links only to users who are granted them",
    .example = "geosluice catalog restrict pipeline.yaml commercial-imagery",
    .options = (const gs_option[]){{"lift", NULL, "show them to everyone again", 0}, {0}},
    .run_on_catalog = set_restriction,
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
    gs_access_decision decision = {
        .user = operands[2],
        .collection = operands[1],
        .is_granted = !gs_arguments_text(arguments, "deny"),
        .user_has_token = gs_token_has_right(context->settings->server, operands[2], GS_READ),
    };
    gs_status status = gs_access_decide(context->catalog, decision, &grant, err);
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
