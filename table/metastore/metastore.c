#include "core/text.h"
#include "table/metastore/hive.h"
#include "table/metastore/rest.h"

#include <strings.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* A REST catalog's databases may nest. */
bool gs_is_table_name(const char *name, bool is_hive)
{
    size_t dots = 0;
    for (size_t size; (size = strspn(name, is_hive ? WORD : WORD "-")) > 0; dots++) {
        if (name[size] != '.')
            return name[size] == '\0' && dots >= 1 && (dots == 1 || !is_hive);
        name += size + 1;
    }
    return false;
}

bool gs_metastore_is_hive(const gs_metastore_options *options)
{
    return options->uris.count > 0 &&
           gs_text_starts_with_any_case(options->uris.items[0], "thrift:");
}

gs_status gs_metastore_open(const gs_metastore_options *options, gs_metastore **out, gs_error *err)
{
    gs_metastore *metastore = gs_alloc(1, sizeof *metastore);
    bool is_hive = gs_metastore_is_hive(options);
    metastore->driver = is_hive ? &gs_hive_driver : &gs_rest_driver;
    metastore->grants = is_hive ? NULL : gs_rest_grants_new();
    gs_status status = is_hive ? gs_hive_open(options, &metastore->hive, err)
                               : gs_rest_open(options, &metastore->rest, err);
    return gs_hand_over(status, metastore, gs_metastore_close, out);
}

void gs_metastore_close(gs_metastore *metastore)
{
    if (!metastore)
        return;
    gs_hive_close(metastore->hive);
    gs_rest_close(metastore->rest);
    gs_rest_grants_free(metastore->grants);
    free(metastore);
}

gs_s3_vendor *gs_metastore_vendor(gs_table_name *name)
{
    if (!name->metastore || !name->metastore->grants)
        return NULL;
    gs_s3_vendor *vendor = gs_alloc(1, sizeof *vendor);
    *vendor = (gs_s3_vendor){gs_rest_grant, name};
    return vendor;
}
