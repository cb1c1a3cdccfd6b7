/* The files in a table's folder that orphan cleanup may delete if nothing uses them. A file whose
 * name is neither Iceberg's nor ours is not listed, and so is never deleted. */
#pragma once
#include "table/referenced_files.h"

typedef enum {
    GS_INVENTORY_OURS,
    GS_INVENTORY_FOREIGN,   /* another engine's, whose commit no fence would stop */
    GS_INVENTORY_SIDE_FILE, /* in use while the metadata mentions its UUID */
    GS_INVENTORY_TEMPORARY, /* a temporary file, or an expired lease */
    GS_INVENTORY_REJECTS,
} gs_inventory_kind;

typedef struct {
    char *path; /* within the table's folder */
    gs_inventory_kind kind;
    int64_t size, modified_us;
} gs_inventory_file;

typedef GS_LIST(gs_inventory_file) gs_inventory;

/* The caller frees `out`, after a failure too. */
gs_status gs_inventory_take(const gs_table *table, gs_inventory *out, gs_error *err);
void gs_inventory_free(gs_inventory *inventory);

/* Refreshes `table`, and takes what it uses out of the inventory. */
gs_status gs_inventory_drop_used(gs_inventory *inventory, gs_table *table, gs_error *err);
