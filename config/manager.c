/* <Sm>: the parts of the subnet manager's settings that are not plain numbers. */
#include "config/file.h"
#include "config/partitions.h"
#include "config/sections.h"

static bool load_sl_to_vl(struct manager_settings *settings, const xmlNode *element, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(xml_text(element), " ,\t\n", -1);
    size_t count = 0;
    guint64 vl = 0;

    for (char **word = words; *word != NULL; word++) {
        if (**word == '\0')
            continue;
        if (count == sizeof settings->sl_to_vl || !g_ascii_string_to_unsigned(*word, 10, 0, 14, &vl, NULL))
            return fail_at(element, error,
                           "<SLToVL> lists up to 16 VLs from 0 to 14, starting with that of SL 0");
        settings->sl_to_vl[count++] = (uint8_t)vl;
    }
    settings->has_sl_to_vl = count > 0;
    return true;
}

bool load_manager(struct config *config, xmlNode *root, GError **error)
{
    struct manager_settings *settings = &config->manager;
    xmlNode *section = xml_child(root, "Sm");
    const xmlNode *lids = xml_child(section, "Guid2Lid");
    const xmlNode *partitions = xml_child(section, "Partitions");
    const xmlNode *lanes = xml_child(section, "SLToVL");

    if (lids != NULL) {
        g_free(settings->guid2lid);
        settings->guid2lid = file_beside(config->path, xml_text(lids));
    }
    if (partitions != NULL) {
        g_autofree char *path = file_beside(config->path, xml_text(partitions));

        partitions_free(settings->partitions);
        settings->partitions = partitions_load(path, error);
        if (settings->partitions == NULL)
            return false;
    }
    return load_hex_secret(xml_child(section, "SMKey"), &settings->sm_key, error) &&
           load_hex_secret(xml_child(section, "SAKey"), &settings->sa_key, error) &&
           load_hex_secret(xml_child(section, "SubnetPrefix"), &settings->prefix, error) &&
           (lanes == NULL || load_sl_to_vl(settings, lanes, error));
}
