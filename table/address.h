/* Finding any Iceberg table, be it another engine's, in order to read it. */
#pragma once
#include "table/table.h"

/* One of the two, or none when zeroed. Borrows what it points to. */
typedef struct {
    const char *location; /* the table's folder, or one of its metadata files */
    gs_table_name name;
} gs_table_address;

static inline bool gs_table_address_is_set(gs_table_address address)
{
    return address.location || address.name.text;
}

/* What a message calls the table. */
static inline const char *gs_table_address_text(gs_table_address address)
{
    return address.location ? address.location : address.name.text;
}

/* Opens the table's current version, which in a folder is the one with the highest number, and the
 * file system that it lies on. The handle is for reading, and cannot be refreshed. GS_NOT_FOUND if
 * there is no table. Close both whatever the result. */
gs_status gs_table_open_at(gs_table_address address, const gs_fs_options *options, gs_fs **fs,
                           gs_table **out, gs_error *err);
