/* Parsing XML that can reach nothing outside its file, and walking it. */
#pragma once

#include "base/error.h"

#include <libxml/tree.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

#define FOR_EACH_ELEMENT(child, parent)                                                                      \
    for (xmlNode * (child) = xmlFirstElementChild(parent); (child) != NULL;                                  \
         (child) = xmlNextElementSibling(child))

/* Attributes, and elements without elements inside, are left with one trimmed text. */
xmlDoc *xml_parse(const char *text, const char *path, GError **error);

const char *xml_name(const xmlNode *node);
bool xml_is(const xmlNode *node, const char *name);
unsigned xml_line(const xmlNode *element);

/* The text of an element or attribute; "" if there is none. The document owns it. */
const char *xml_text(const xmlNode *node);
const char *xml_attribute(const xmlNode *element, const char *name);
void xml_set_text(xmlNode *node, const char *text);

/* The first child of that name. Both it and `parent` may be NULL. */
xmlNode *xml_child(xmlNode *parent, const char *name);

/* The next element in the order of the file, or NULL. */
xmlNode *xml_next(xmlNode *element);

/* Puts the element's file and line before the error. Returns false. */
bool xml_locate_error(const xmlNode *element, GError **error);

#define fail_at(element, error, ...)                                                                         \
    (fail(error, ERROR_INVALID, __VA_ARGS__), xml_locate_error(element, error))
