/* The node-name-map of infiniband-diags. */
#include "base/text.h"
#include "config/file.h"
#include "config/guid_lines.h"
#include "config/ranges.h"
#include "config/sections.h"

#include <inttypes.h>

#define MAP_LIMIT_MIB 16

static bool add_name(void *names, uint64_t guid, const char *value, GError **error)
{
    const char *earlier = g_hash_table_lookup(names, &guid);
    char name[NODE_NAME_LENGTH + 1];

    text_make_plain(name, value, NODE_NAME_LENGTH);
    if (earlier != NULL && strcmp(earlier, name) != 0)
        return fail(error, ERROR_INVALID, "0x%016" PRIx64 " is named \"%s\" here and \"%s\" above", guid,
                    name, earlier);
    g_hash_table_insert(names, g_memdup2(&guid, sizeof guid), g_strdup(name));
    return true;
}

bool load_node_names(struct config *config, xmlNode *root, GError **error)
{
    const xmlNode *element = xml_child(root, "NodeNameMap");

    if (element == NULL)
        return true;

    g_autofree char *path = file_beside(config->path, xml_text(element));
    g_autofree char *text = file_read_text(path, MAP_LIMIT_MIB, error);

    if (text == NULL)
        return xml_locate_error(element, error);
    return guid_lines_parse(text, path, add_name, config->node_names, error);
}
