#include "catalog/formats/dom.h"

#include "core/text.h"

#include <ctype.h>
#include <libxml/parser.h>
#include <libxml/xpathInternals.h>
#include <math.h>

enum {
    MAX_STEPS_PER_RECORD = 50 * 1000 * 1000,
    MAX_ODL_DEPTH = 32,
};

static void ignore_error(void *context, const xmlError *error)
{
    (void)context;
    (void)error;
}

static gs_dom dom_of(xmlDoc *document)
{
    gs_dom dom = {document, xmlDocGetRootElement(document), xmlXPathNewContext(document), NULL};
    xmlXPathSetErrorHandler(dom.xpath, ignore_error, NULL);
    xmlXPathOrderDocElems(document);
    dom.xpath->opLimit = MAX_STEPS_PER_RECORD;
    return dom;
}

void gs_dom_free(gs_dom *dom)
{
    xmlXPathFreeContext(dom->xpath);
    xmlFreeDoc(dom->document);
    *dom = (gs_dom){0};
}

/* ---- XML ---- */

static void drop_namespaces(xmlNode *element)
{
    element->ns = NULL;
    for (xmlAttr *attribute = element->properties; attribute; attribute = attribute->next)
        attribute->ns = NULL;
    for (xmlNode *child = xmlFirstElementChild(element); child;
         child = xmlNextElementSibling(child))
        drop_namespaces(child);
}

gs_status gs_dom_from_xml(gs_bytes text, gs_dom *out, gs_error *err)
{
    *out = (gs_dom){0};
    xmlParserCtxt *parser = xmlNewParserCtxt();
    xmlCtxtSetErrorHandler(parser, ignore_error, NULL);
    xmlDoc *document = xmlCtxtReadMemory(parser, text.data, (int)text.size, NULL, NULL,
                                         XML_PARSE_NONET | XML_PARSE_NO_XXE);
    gs_status status = GS_OK;
    if (!document) {
        const xmlError *error = xmlCtxtGetLastError(parser);
        status = gs_fail(err, GS_BAD_INPUT, "malformed XML at line %d: %.*s", error->line,
                         (int)strcspn(error->message, "\n"), error->message);
    } else {
        drop_namespaces(xmlDocGetRootElement(document));
        *out = dom_of(document);
        if (document->intSubset &&
            (document->intSubset->entities || document->intSubset->pentities))
            status = gs_fail(err, GS_BAD_INPUT,
                             "it declares XML entities, which are never expanded; write their "
                             "text in their place");
    }
    xmlFreeParserCtxt(parser);
    return status;
}

/* ---- JSON and ODL ---- */

static xmlNode *new_root(void)
{
    xmlDoc *document = xmlNewDoc(NULL);
    xmlNode *root = xmlNewDocNode(document, NULL, BAD_CAST "document", NULL);
    xmlDocSetRootElement(document, root);
    return root;
}

static xmlNode *add_element(xmlNode *parent, gs_bytes key)
{
    char *name = gs_strndup(key.data, key.size);
    for (unsigned char *c = (unsigned char *)name; *c; c++)
        if (*c < 0x80 && !isalnum(*c) && *c != '-' && *c != '.')
            *c = '_';
    xmlNode *element = xmlNewChild(parent, NULL, BAD_CAST name, NULL);
    free(name);
    return element;
}

static void fill_element(xmlNode *element, json_t *value);

static void add_member(xmlNode *parent, const char *key, json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        add_member(parent, key, json_array_get(value, i));
    if (!json_is_array(value) && !json_is_null(value))
        fill_element(add_element(parent, gs_bytes_of(key)), value);
}

static void fill_element(xmlNode *element, json_t *value)
{
    const char *key;
    json_t *member;
    element->_private = value;
    json_object_foreach(value, key, member) add_member(element, key, member);
    if (!json_is_object(value)) {
        char *text = gs_scalar_text(value);
        xmlNodeAddContent(element, BAD_CAST text);
        free(text);
    }
}

gs_dom gs_dom_from_json(json_t *object)
{
    xmlNode *root = new_root();
    fill_element(root, object);
    return dom_of(root->doc);
}

static gs_bytes unquoted(const char *start, const char *end)
{
    while (start < end && (isspace((unsigned char)*start) || *start == '"'))
        start++;
    while (start < end && (isspace((unsigned char)end[-1]) || end[-1] == '"'))
        end--;
    return (gs_bytes){start, (size_t)(end - start)};
}

gs_status gs_dom_from_odl(gs_bytes text, gs_dom *out, gs_error *err)
{
    xmlNode *root = new_root(), *group = root;
    int depth = 0;
    const char *end = text.data + text.size;
    for (const char *line = text.data, *stop; line < end && depth < MAX_ODL_DEPTH;
         line = stop + 1) {
        for (stop = line; stop < end && *stop != '\n' && *stop != '\r';)
            stop++;
        const char *equals = memchr(line, '=', (size_t)(stop - line));
        if (!equals)
            continue;
        gs_bytes key = unquoted(line, equals), value = unquoted(equals + 1, stop);
        if (gs_text_is_word(key, "GROUP")) {
            group = add_element(group, value);
            depth++;
        } else if (!gs_text_is_word(key, "END_GROUP")) {
            xmlNodeAddContentLen(add_element(group, key), BAD_CAST value.data, (int)value.size);
        } else if (depth > 0) {
            group = group->parent;
            depth--;
        }
    }
    *out = dom_of(root->doc);
    if (depth > 0)
        return gs_fail(err, GS_BAD_INPUT, "it is cut short: the group %.60s has no END_GROUP",
                       (const char *)group->name);
    return GS_OK;
}

json_t *gs_element_json(const xmlNode *element)
{
    return element->type == XML_ELEMENT_NODE ? element->_private : NULL;
}

void gs_element_dump(xmlNode *element, gs_buffer *out)
{
    xmlBuffer *xml = xmlBufferCreate();
    xmlNodeDump(xml, element->doc, element, 0, 0);
    gs_buffer_append(out, xmlBufferContent(xml), (size_t)xmlBufferLength(xml));
    xmlBufferFree(xml);
}

/* ---- Paths ---- */

void gs_dom_begin_record(gs_dom *dom)
{
    dom->xpath->opCount = 0;
    dom->failed_path = NULL;
}

void gs_dom_define(gs_dom *dom, const char *name, const char *value)
{
    xmlXPathRegisterVariable(dom->xpath, BAD_CAST name, xmlXPathNewCString(value));
}

static xmlXPathObject *follow(gs_dom *dom, xmlNode *from, const char *path)
{
    xmlXPathObject *found = path ? xmlXPathNodeEval(from, BAD_CAST path, dom->xpath) : NULL;
    if (path && !found && !dom->failed_path)
        dom->failed_path = path;
    return found;
}

static int count_nodes(const xmlXPathObject *found)
{
    return found && found->type == XPATH_NODESET && found->nodesetval ? found->nodesetval->nodeNr
                                                                      : 0;
}

bool gs_xpath_is_valid(const char *path)
{
    gs_dom dom = dom_of(new_root()->doc);
    gs_dom_define(&dom, "name", "");
    gs_dom_test(&dom, dom.root, path);
    bool is_valid = !dom.failed_path;
    gs_dom_free(&dom);
    return is_valid;
}

bool gs_dom_test(gs_dom *dom, xmlNode *from, const char *path)
{
    xmlXPathObject *found = follow(dom, from, path);
    bool holds = found && xmlXPathCastToBoolean(found);
    xmlXPathFreeObject(found);
    return holds;
}

gs_elements gs_dom_select(gs_dom *dom, xmlNode *from, const char *path)
{
    gs_elements elements = {0};
    xmlXPathObject *found = follow(dom, from, path);
    for (int i = 0; i < count_nodes(found); i++)
        if (found->nodesetval->nodeTab[i]->type == XML_ELEMENT_NODE)
            *gs_list_add(&elements) = found->nodesetval->nodeTab[i];
    xmlXPathFreeObject(found);
    return elements;
}

/* Takes `text`. */
static void add_tidied(json_t *values, xmlChar *text)
{
    size_t size = 0;
    for (const xmlChar *c = text; *c; c++)
        if (!isspace(*c))
            text[size++] = *c;
        else if (size > 0 && c[1] && !isspace(c[1]))
            text[size++] = ' ';
    if (size > 0)
        json_array_append_new(values, json_stringn((char *)text, size));
    xmlFree(text);
}

json_t *gs_dom_values(gs_dom *dom, xmlNode *from, const char *path)
{
    json_t *values = json_array();
    xmlXPathObject *found = follow(dom, from, path);
    for (int i = 0; i < count_nodes(found); i++) {
        xmlNode *node = found->nodesetval->nodeTab[i];
        json_t *typed = gs_element_json(node);
        if (json_is_number(typed) || json_is_boolean(typed))
            json_array_append(values, typed);
        else
            add_tidied(values, xmlXPathCastNodeToString(node));
    }
    if (found && found->type == XPATH_STRING)
        add_tidied(values, xmlXPathCastToString(found));
    else if (found && found->type == XPATH_BOOLEAN)
        json_array_append_new(values, json_boolean(found->boolval));
    else if (found && found->type == XPATH_NUMBER && isfinite(found->floatval))
        json_array_append_new(values, fabs(found->floatval) < 1e15 && fmod(found->floatval, 1) == 0
                                          ? json_integer((json_int_t)found->floatval)
                                          : json_real(found->floatval));
    xmlXPathFreeObject(found);
    return values;
}

char *gs_dom_text(gs_dom *dom, xmlNode *from, const char *path)
{
    json_t *values = gs_dom_values(dom, from, path);
    char *text = json_array_size(values) > 0 ? gs_scalar_text(json_array_get(values, 0)) : NULL;
    json_decref(values);
    return text;
}
