#include "config/schema.h"

#include <libxml/xmlschemas.h>

/* The schema is part of the program, so that no file can be missing or stale. */
__asm__(".pushsection .rodata\n"
        "schema_text: .incbin \"config/fabric.xsd\"\n"
        ".byte 0\n"
        ".popsection");
extern const char schema_text[] __attribute__((visibility("hidden")));

struct check {
    GHashTable *declarations; /* of elements and attributes, by their name in lower case */
    GHashTable *types;        /* the simple ones, by name */
    GError *error;
};

static void index_schema(struct check *check, const xmlDoc *schema)
{
    for (xmlNode *node = xmlDocGetRootElement(schema); node != NULL; node = xml_next(node))
        if (xml_is(node, "element") || xml_is(node, "attribute"))
            g_hash_table_insert(check->declarations, g_ascii_strdown(xml_attribute(node, "name"), -1), node);
        else if (xml_is(node, "simpleType"))
            g_hash_table_insert(check->types, g_strdup(xml_attribute(node, "name")), node);
}

static const xmlNode *declaration_of(const struct check *check, const xmlNode *node)
{
    g_autofree char *name = g_ascii_strdown(xml_name(node), -1);

    return g_hash_table_lookup(check->declarations, name);
}

static xmlNode *type_of(const struct check *check, const xmlNode *node)
{
    return g_hash_table_lookup(check->types, xml_attribute(declaration_of(check, node), "type"));
}

static void respell(const struct check *check, xmlNode *node)
{
    const xmlNode *declaration = declaration_of(check, node);

    if (declaration == NULL)
        return;
    xmlNodeSetName(node, (const xmlChar *)xml_attribute(declaration, "name"));
    if (xmlFirstElementChild(node) != NULL)
        return;
    FOR_EACH_ELEMENT (facet, xml_child(type_of(check, node), "restriction"))
        if (xml_is(facet, "enumeration") &&
            g_ascii_strcasecmp(xml_attribute(facet, "value"), xml_text(node)) == 0)
            xml_set_text(node, xml_attribute(facet, "value"));
}

/* In words, what a type allows: its documentation or else its base's, and its limits. */
static char *describe_type(const struct check *check, xmlNode *type)
{
    xmlNode *restriction = xml_child(type, "restriction");
    const xmlNode *lowest = xml_child(restriction, "minInclusive");

    if (xml_child(type, "annotation") == NULL)
        type = g_hash_table_lookup(check->types, xml_attribute(restriction, "base"));

    GString *words = g_string_new(xml_text(xml_child(xml_child(type, "annotation"), "documentation")));

    if (lowest != NULL)
        g_string_append_printf(words, " from %s to %s", xml_attribute(lowest, "value"),
                               xml_attribute(xml_child(restriction, "maxInclusive"), "value"));
    FOR_EACH_ELEMENT (facet, restriction)
        if (xml_is(facet, "enumeration"))
            g_string_append_printf(words, " %s%s", xml_attribute(facet, "value"),
                                   xmlNextElementSibling(facet) != NULL ? "," : "");
    return g_string_free(words, false);
}

static bool check_single(xmlNode *element, GError **error)
{
    const xmlNode *first = xml_child(element->parent, xml_name(element));

    return first == element || fail_at(element, error, "<%s> is given twice; the first is on line %u",
                                       xml_name(element), xml_line(first));
}

/* libxml2 reports the element, and names the attribute only in its message. NULL if it is about none. */
static const xmlNode *attribute_at_fault(const xmlNode *element, const char *message)
{
    for (const xmlAttr *attribute = element->properties; attribute != NULL; attribute = attribute->next) {
        g_autofree char *mention = g_strdup_printf(", attribute '%s':", (const char *)attribute->name);

        if (strstr(message, mention) != NULL)
            return (const xmlNode *)attribute;
    }
    return NULL;
}

static void explain_value(struct check *check, const xmlNode *element, const char *message)
{
    const xmlNode *attribute = attribute_at_fault(element, message);
    const xmlNode *node = attribute != NULL ? attribute : element;
    g_autofree char *allowed = describe_type(check, type_of(check, node));
    g_autofree char *part =
        attribute != NULL ? g_strdup_printf("the %s of ", xml_name(attribute)) : g_strdup("");

    fail_at(element, &check->error, "%s<%s> must be %s, not \"%.80s\"", part, xml_name(element), allowed,
            xml_text(node));
}

/* libxml2's messages speak of facets and atomic types, so the common ones are put in an operator's words. */
static void on_invalid(void *data, xmlError *problem)
{
    struct check *check = data;
    xmlNode *element = problem->node;
    GError **error = &check->error;

    if (*error != NULL || element == NULL || problem->level < XML_ERR_ERROR)
        return;
    switch (problem->code) {
    case XML_SCHEMAV_CVC_ELT_1:
        fail_at(element, error, "the outermost element must be <Fabric>, without a namespace, not <%.80s>",
                xml_name(element));
        break;
    case XML_SCHEMAV_ELEMENT_CONTENT:
        if (check_single(element, error))
            fail_at(element, error, "<%.80s> is not a setting of <%s>", xml_name(element),
                    xml_name(element->parent));
        break;
    case XML_SCHEMAV_CVC_COMPLEX_TYPE_2_3:
        fail_at(element, error, "<%s> holds text outside its elements", xml_name(element));
        break;
    case XML_SCHEMAV_CVC_DATATYPE_VALID_1_2_1:
    case XML_SCHEMAV_CVC_MININCLUSIVE_VALID:
    case XML_SCHEMAV_CVC_MAXINCLUSIVE_VALID:
    case XML_SCHEMAV_CVC_MINLENGTH_VALID:
    case XML_SCHEMAV_CVC_MAXLENGTH_VALID:
    case XML_SCHEMAV_CVC_PATTERN_VALID:
    case XML_SCHEMAV_CVC_ENUMERATION_VALID:
        explain_value(check, element, problem->message);
        break;
    default:
        fail_at(element, error, "%.200s", problem->message);
    }
}

static bool validate(struct check *check, xmlDoc *document)
{
    xmlSchemaParserCtxt *parser = xmlSchemaNewMemParserCtxt(schema_text, (int)strlen(schema_text));
    xmlSchema *schema = xmlSchemaParse(parser);

    /* Without a schema, libxml2 would load one that the document names. */
    g_assert(schema != NULL);

    xmlSchemaValidCtxt *validator = xmlSchemaNewValidCtxt(schema);

    xmlSchemaSetValidStructuredErrors(validator, on_invalid, check);
    if (xmlSchemaValidateDoc(validator, document) != 0 && check->error == NULL)
        fail_at(xmlDocGetRootElement(document), &check->error, "the file does not follow fabric.xsd");
    xmlSchemaFreeValidCtxt(validator);
    xmlSchemaFree(schema);
    xmlSchemaFreeParserCtxt(parser);
    return check->error == NULL;
}

bool schema_check(xmlDoc *document, GError **error)
{
    g_autoptr(xmlDoc) schema = xml_parse(schema_text, "fabric.xsd", NULL);
    g_autoptr(GHashTable) declarations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct check check = {.declarations = declarations, .types = types};
    xmlNode *root = xmlDocGetRootElement(document);

    index_schema(&check, schema);
    for (xmlNode *element = root; element != NULL; element = xml_next(element)) {
        respell(&check, element);
        for (xmlAttr *attribute = element->properties; attribute != NULL; attribute = attribute->next)
            respell(&check, (xmlNode *)attribute);
    }
    if (!validate(&check, document)) {
        g_propagate_error(error, check.error);
        return false;
    }
    /* XML Schema 1.0 cannot say that, in any order, one element repeats and the others do not. */
    FOR_EACH_ELEMENT (child, root)
        if (!xml_is(child, "Group") && !xml_is(child, "VirtualFabric") && !check_single(child, error))
            return false;
    FOR_EACH_ELEMENT (child, xml_child(root, "Fe"))
        if (!xml_is(child, "Administrator") && !check_single(child, error))
            return false;
    return true;
}
