/* The inside of a gs_conversion: mappings and themes. */
#pragma once
#include "catalog/formats/convert.h"
#include "catalog/formats/format.h"

typedef struct {
    const char *name;
    gs_strings phrases;     /* words in lower case, between spaces */
    gs_strings collections; /* shell patterns */
} gs_theme;

typedef GS_LIST(gs_theme) gs_themes;
typedef GS_LIST(gs_metadata_format) gs_metadata_formats;

struct gs_conversion {
    gs_metadata_formats mappings;
    gs_themes themes;
};

/* Keywords are separated by commas, and collections by spaces. The list ends with a NULL name. */
extern const struct gs_shipped_theme {
    const char *name, *keywords, *collections;
} gs_shipped_themes[];

/* The shipped themes, as `section` changes them. */
gs_themes gs_themes_read(gs_node *section);
void gs_themes_free(gs_themes *themes);

/* NULL `themes` stands for the shipped ones. */
void gs_themes_assign(const gs_themes *themes, json_t *stac);

gs_metadata_formats gs_mappings_read(gs_node *section);
void gs_mappings_free(gs_metadata_formats *mappings);
