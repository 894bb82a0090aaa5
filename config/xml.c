#include "config/xml.h"

#include "config/file.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>

struct parse {
    const char *path;
    unsigned skipped_lines;
    GError *error;
};

static void refuse(xmlParserCtxt *parser, const char *cause)
{
    struct parse *parse = parser->_private;

    if (parse->error != NULL)
        return;
    fail(&parse->error, ERROR_INVALID, "%s", cause);
    file_locate_error(&parse->error, parse->path,
                      parse->skipped_lines + (unsigned)xmlSAX2GetLineNumber(parser));
}

static void on_error(void *parser, xmlError *problem)
{
    if (problem->level < XML_ERR_ERROR)
        return;

    g_autofree char *cause =
        g_strdup_printf("not well-formed XML: %.*s", (int)strcspn(problem->message, "\n"), problem->message);

    refuse(parser, cause);
}

/* Entities can only be declared in a DTD, so this rules them out too. */
static void on_doctype(void *parser, const xmlChar *name G_GNUC_UNUSED,
                       const xmlChar *public_id G_GNUC_UNUSED, const xmlChar *system_id G_GNUC_UNUSED)
{
    refuse(parser, "<!DOCTYPE> is not allowed");
    xmlStopParser(parser);
}

/* Notes each element's line, because libxml2's own field ends at 65535. */
static void on_element(void *data, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
                       int namespace_count, const xmlChar **namespaces, int attribute_count, int defaulted,
                       const xmlChar **attributes)
{
    xmlParserCtxt *parser = data;
    const struct parse *parse = parser->_private;

    xmlSAX2StartElementNs(parser, name, prefix, uri, namespace_count, namespaces, attribute_count, defaulted,
                          attributes);
    if (parser->node != NULL)
        parser->node->_private =
            GUINT_TO_POINTER(parse->skipped_lines + (unsigned)xmlSAX2GetLineNumber(parser));
}

static void trim(xmlNode *node)
{
    xmlChar *text = xmlNodeGetContent(node);

    xml_set_text(node, g_strstrip((char *)text));
    xmlFree(text);
}

static void trim_values(xmlDoc *document)
{
    for (xmlNode *element = xmlDocGetRootElement(document); element != NULL; element = xml_next(element)) {
        if (xmlFirstElementChild(element) == NULL)
            trim(element);
        for (xmlAttr *attribute = element->properties; attribute != NULL; attribute = attribute->next)
            trim((xmlNode *)attribute);
    }
}

xmlDoc *xml_parse(const char *text, const char *path, GError **error)
{
    struct parse parse = {.path = path};
    /* Editors change a file's encoding and leave its declaration, so that counts only where UTF-8 cannot be
     * meant. */
    const int options = XML_PARSE_NONET | (g_utf8_validate(text, -1, NULL) ? XML_PARSE_IGNORE_ENC : 0);

    for (; g_ascii_isspace(*text); text++)
        parse.skipped_lines += *text == '\n';
    xmlInitParser();

    xmlParserCtxt *parser = xmlNewParserCtxt();

    parser->_private = &parse;
    parser->sax->serror = on_error;
    parser->sax->internalSubset = on_doctype;
    parser->sax->startElementNs = on_element;

    g_autoptr(xmlDoc) document = xmlCtxtReadMemory(parser, text, (int)strlen(text), NULL, NULL, options);

    if (document == NULL)
        refuse(parser, "not well-formed XML");
    xmlFreeParserCtxt(parser);
    if (document == NULL || parse.error != NULL) {
        g_propagate_error(error, parse.error);
        return NULL;
    }
    /* Set here, because the parser would escape it as a URL. */
    document->URL = xmlCharStrdup(path);
    trim_values(document);
    return g_steal_pointer(&document);
}

const char *xml_name(const xmlNode *node)
{
    return (const char *)node->name;
}

bool xml_is(const xmlNode *node, const char *name)
{
    return strcmp(xml_name(node), name) == 0;
}

unsigned xml_line(const xmlNode *element)
{
    return GPOINTER_TO_UINT(element->_private);
}

const char *xml_text(const xmlNode *node)
{
    return node != NULL && node->children != NULL && node->children->type == XML_TEXT_NODE
               ? (const char *)node->children->content
               : "";
}

const char *xml_attribute(const xmlNode *element, const char *name)
{
    return xml_text((const xmlNode *)xmlHasProp(element, (const xmlChar *)name));
}

void xml_set_text(xmlNode *node, const char *text)
{
    xmlNodeSetContent(node, NULL);
    if (*text != '\0')
        xmlAddChild(node, xmlNewDocText(node->doc, (const xmlChar *)text));
}

xmlNode *xml_child(xmlNode *parent, const char *name)
{
    FOR_EACH_ELEMENT (child, parent)
        if (xml_is(child, name))
            return child;
    return NULL;
}

xmlNode *xml_next(xmlNode *element)
{
    xmlNode *next = xmlFirstElementChild(element);

    for (; next == NULL && element->type == XML_ELEMENT_NODE; element = element->parent)
        next = xmlNextElementSibling(element);
    return next;
}

bool xml_locate_error(const xmlNode *element, GError **error)
{
    file_locate_error(error, (const char *)element->doc->URL, xml_line(element));
    return false;
}
