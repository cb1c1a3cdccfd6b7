/* What a zip archive holds, by the names of its files. */
#pragma once
#include "core/memory.h"

typedef enum {
    GS_ZIP_NONE,    /* the file is no zip archive */
    GS_ZIP_TABLES,  /* files to be unpacked */
    GS_ZIP_DATASET, /* GDAL reads it as it is: a Shapefile, say */
    GS_ZIP_XLSX,
    GS_ZIP_ODS,
} gs_zip_kind;

/* Whether `wanted`, which may be NULL, names that table, with or without its extension. */
bool gs_zip_is_named(const char *member, const char *wanted);

/* For tables, leaves in `members` those to read: the one that is `wanted`; else those with the
 * extension of a table; else all but the hidden. */
gs_zip_kind gs_zip_classify(gs_strings *members, const char *wanted);
