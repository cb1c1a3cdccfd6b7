#include "io/xml.h"

#include "core/memory.h"

#include <string.h>

bool gs_xml_is_named(const xmlNode *node, const char *name)
{
    return xmlStrEqual(node->name, (const xmlChar *)name);
}

char *gs_xml_child_text(xmlNode *parent, const char *name)
{
    xmlNode *child = xmlFirstElementChild(parent);
    while (child && !gs_xml_is_named(child, name))
        child = xmlNextElementSibling(child);
    char *content = (char *)xmlNodeGetContent(child);
    const char *start = content ? content + strspn(content, " \t\r\n") : "";
    size_t size = strlen(start);
    while (size > 0 && strchr(" \t\r\n", start[size - 1]))
        size--;
    char *text = gs_strndup(start, size);
    xmlFree(content);
    return text;
}
