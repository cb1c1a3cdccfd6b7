/* Picking values out of libxml2's trees. */
#pragma once
#include <libxml/tree.h>
#include <stdbool.h>

bool gs_xml_is_named(const xmlNode *node, const char *name);

/* Of the first child of that name, without the white space around it; empty if there is none, or no
 * `parent`. The caller frees it. */
char *gs_xml_child_text(xmlNode *parent, const char *name);
