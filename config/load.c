#include "config/file.h"
#include "config/schema.h"
#include "config/sections.h"

#define CONFIG_LIMIT_MIB 4

struct config *config_load(const char *path, GError **error)
{
    g_autofree char *text = file_read_secret(path, CONFIG_LIMIT_MIB, error);
    g_autoptr(xmlDoc) document = text != NULL ? xml_parse(text, path, error) : NULL;

    if (document == NULL || !schema_check(document, error))
        return NULL;

    struct config *config = config_new();
    xmlNode *root = xmlDocGetRootElement(document);

    config->path = g_strdup(path);
    if (load_settings(config, root, error) && load_groups(config, root, error) &&
        load_node_names(config, root, error) && load_administrators(config, root, error) &&
        load_keys(config, root, error) && load_manager(config, root, error) && load_fe(config, root, error) &&
        load_virtual_fabrics(config, root, error))
        return config;
    config_unref(config);
    return NULL;
}
