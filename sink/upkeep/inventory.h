/* The files in a table's folder that the sweep may delete if nothing uses them. Whatever it does
 * not know for Iceberg's or for a passing file of ours is left out, and so is safe. */
#pragma once
#include "table/referenced_files.h"

typedef enum {
    GS_OUR_TABLE_FILE,
    GS_FOREIGN_TABLE_FILE, /* another engine's, whose commit no fence would stop */
    GS_NAMED_SIDE_FILE,    /* in use while the metadata mentions its UUID */
    GS_SCRAP,              /* a temporary file, or a claim that has lapsed */
    GS_REVEALED_REJECTS,
} gs_holding_kind;

typedef struct {
    char *path; /* within the table's folder */
    gs_holding_kind kind;
    int64_t size, modified_us;
} gs_holding;

typedef GS_LIST(gs_holding) gs_inventory;

/* The caller frees `out`, after a failure too. */
gs_status gs_inventory_take(const gs_table *table, gs_inventory *out, gs_error *err);
void gs_inventory_free(gs_inventory *inventory);

/* Refreshes `table`, and takes what it uses out of the inventory. */
gs_status gs_inventory_drop_used(gs_inventory *inventory, gs_table *table, gs_error *err);
