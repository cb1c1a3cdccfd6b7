/* XML, JSON and ODL as one DOM, so that XPath reads them all.
 *
 * Namespaces are dropped. A JSON object's members are elements, with "_" for each character that a
 * name cannot hold; a list is its member repeated. */
#pragma once
#include "catalog/json.h"

#include <libxml/xpath.h>

typedef struct {
    xmlDoc *document;
    xmlNode *root;
    xmlXPathContext *xpath;
    const char *failed_path; /* one that could not be followed, since gs_dom_begin_record */
} gs_dom;

typedef GS_LIST(xmlNode *) gs_elements;

/* Free the tree whatever the result. */
gs_status gs_dom_from_xml(gs_bytes text, gs_dom *out, gs_error *err);
gs_status gs_dom_from_odl(gs_bytes text, gs_dom *out, gs_error *err);

/* Borrows `object`. */
gs_dom gs_dom_from_json(json_t *object);
void gs_dom_free(gs_dom *dom);

/* The JSON value that an element stands for, or NULL. */
json_t *gs_element_json(const xmlNode *element);
void gs_element_dump(xmlNode *element, gs_buffer *out);

bool gs_xpath_is_valid(const char *path);

/* The work that paths may take is limited for each record. */
void gs_dom_begin_record(gs_dom *dom);

/* Sets the value of $name. */
void gs_dom_define(gs_dom *dom, const char *name, const char *value);

/* A NULL path finds nothing. The caller frees each result. */

bool gs_dom_test(gs_dom *dom, xmlNode *from, const char *path);
gs_elements gs_dom_select(gs_dom *dom, xmlNode *from, const char *path);

/* A list of all that is found and not blank. Text has its white space tidied; JSON's numbers and
 * booleans, and XPath's, keep their type. */
json_t *gs_dom_values(gs_dom *dom, xmlNode *from, const char *path);

/* The first of those as text, or NULL. */
char *gs_dom_text(gs_dom *dom, xmlNode *from, const char *path);
