#include "sink/upkeep/inventory.h"

#include "core/text.h"
#include "ingest/privacy/erasure_list.h"
#include "sink/rollup/range_key.h"
#include "sink/upkeep/upkeep.h"
#include "table/checkpoint.h"
#include "table/rejects/rejects.h"
#include "table/versions.h"

#include <ctype.h>
#include <fnmatch.h>

#define UUID_SIZE (sizeof "00000000-0000-0000-0000-000000000000" - 1)

/* False for a file that is to be left alone. */
typedef bool classifier(const char *name, gs_inventory_kind *kind);

/* `after` is a pattern, as for a shell. */
static bool is_uuid_between(const char *name, const char *before, const char *after)
{
    size_t size = strlen(before);
    return strncmp(name, before, size) == 0 &&
           strspn(name + size, "0123456789abcdef-") >= UUID_SIZE &&
           fnmatch(after, name + size + UUID_SIZE, 0) == 0;
}

static bool in_table(const char *name, gs_inventory_kind *kind)
{
    static const char *const endings[] = {".parquet", ".avro", ".orc", ".puffin", ".stats", ".crc"};
    bool is_ours = is_uuid_between(name, "", ".parquet") ||
                   is_uuid_between(name, "", "-" GS_SPARSE_TAG ".parquet") ||
                   is_uuid_between(name, "", "-" GS_KEY_RANGE_TAG "*.parquet") ||
                   is_uuid_between(name, "snap-", ".avro") ||
                   is_uuid_between(name, "files-", ".avro");
    *kind = is_ours ? GS_INVENTORY_OURS : GS_INVENTORY_FOREIGN;
    return gs_text_any(name, gs_text_ends_in, endings, GS_COUNT(endings));
}

/* A version that the metastore does not point to, nor its table remember, never will be current. */
static bool in_metadata(const char *name, gs_inventory_kind *kind)
{
    *kind = GS_INVENTORY_OURS;
    return gs_is_metastore_version_name(name) || in_table(name, kind);
}

static bool in_side_files(const char *name, gs_inventory_kind *kind)
{
    *kind = GS_INVENTORY_SIDE_FILE;
    return is_uuid_between(name, "", ".json");
}

static bool in_rejects(const char *name, gs_inventory_kind *kind)
{
    bool is_hidden = is_uuid_between(name, "_", ".parquet");
    *kind = is_hidden ? GS_INVENTORY_SIDE_FILE : GS_INVENTORY_REJECTS;
    return is_hidden || (isdigit((unsigned char)*name) && gs_text_ends_in(name, ".parquet"));
}

static bool in_leases(const char *name, gs_inventory_kind *kind)
{
    (void)name;
    *kind = GS_INVENTORY_TEMPORARY;
    return true;
}

static gs_status list_folder(const gs_table *table, const char *folder, classifier *classify,
                             gs_inventory *out, gs_error *err)
{
    char *location = gs_format("%s/%s", gs_table_location(table), folder);
    gs_listing listing;
    gs_status status = gs_fs_list(gs_table_fs(table), location, &listing, err);
    for (size_t i = 0; status == GS_OK && i < listing.count; i++) {
        const gs_file_info *file = &listing.items[i];
        char *path = gs_format("%s/%s", folder, file->name);
        gs_inventory_kind kind = GS_INVENTORY_TEMPORARY;
        if (file->is_folder && strcmp(folder, "data") == 0 && strchr(file->name, '='))
            status = list_folder(table, path, classify, out, err);
        else if (!file->is_folder &&
                 (is_uuid_between(file->name, ".", ".tmp") || classify(file->name, &kind)))
            *gs_list_add(out) =
                (gs_inventory_file){gs_strdup(path), kind, file->size, file->modified_us};
        free(path);
    }
    gs_listing_free(&listing);
    free(location);
    return status;
}

gs_status gs_inventory_take(const gs_table *table, gs_inventory *out, gs_error *err)
{
    static const struct {
        const char *name;
        classifier *classify;
    } folders[] = {
        {"data", in_table},
        {"metadata", in_metadata},
        {"metadata/manifests", in_table},
        {GS_LEDGER_FOLDER, in_side_files},
        {GS_ERASURE_FOLDER, in_side_files},
        {GS_REJECTS_FOLDER, in_rejects},
        {GS_LEASES_FOLDER, in_leases},
    };
    *out = (gs_inventory){0};
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < GS_COUNT(folders); i++)
        status = list_folder(table, folders[i].name, folders[i].classify, out, err);
    return status;
}

void gs_inventory_free(gs_inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        free(inventory->items[i].path);
    free(inventory->items);
    *inventory = (gs_inventory){0};
}

static bool is_used(const gs_inventory_file *file, const gs_table *table,
                    const gs_referenced_files *references)
{
    if (file->kind == GS_INVENTORY_SIDE_FILE)
        return gs_table_mentions(table,
                                 (gs_bytes){strrchr(file->path, '.') - UUID_SIZE, UUID_SIZE});
    return gs_referenced_files_include(references, file->path);
}

gs_status gs_inventory_drop_used(gs_inventory *inventory, gs_table *table, gs_error *err)
{
    gs_referenced_files references;
    gs_status status = gs_table_refresh(table, err);
    if (status == GS_OK)
        status = gs_referenced_files_find(table, &references, err);
    if (status != GS_OK)
        return status;
    size_t kept = 0;
    for (size_t i = 0; i < inventory->count; i++) {
        if (is_used(&inventory->items[i], table, &references))
            free(inventory->items[i].path);
        else
            inventory->items[kept++] = inventory->items[i];
    }
    inventory->count = kept;
    gs_strings_free(&references);
    return GS_OK;
}
