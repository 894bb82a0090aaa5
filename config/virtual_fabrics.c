/* <VirtualFabric>: what the site calls a partition, and which service level its traffic uses. */
#include "config/sections.h"

#define PARTITION_BITS 0x7fff

static bool add(struct config *config, const xmlNode *element, GError **error)
{
    struct vf_spec spec = {
        .pkey = (uint16_t)(g_ascii_strtoull(xml_attribute(element, "PKey"), NULL, 16) & PARTITION_BITS),
        .sl = (uint8_t)g_ascii_strtoull(xml_attribute(element, "SL"), NULL, 10),
    };

    g_strlcpy(spec.name, xml_attribute(element, "Name"), sizeof spec.name);
    if (spec.pkey == 0)
        return fail_at(element, error, "a PKey of 0 names no partition");
    if (g_str_has_prefix(spec.name, UNNAMED_VF_PREFIX) || strcmp(spec.name, MANAGEMENT_VF) == 0 ||
        (strcmp(spec.name, DEFAULT_VF) == 0 && spec.pkey != DEFAULT_PKEY))
        return fail_at(element, error, "the name %s is taken", spec.name);
    for (guint i = 0; i < config->virtual_fabrics->len; i++) {
        const struct vf_spec *earlier = &g_array_index(config->virtual_fabrics, struct vf_spec, i);

        if (earlier->pkey == spec.pkey || strcmp(earlier->name, spec.name) == 0)
            return fail_at(element, error, "the virtual fabric %s above has the same name or PKey",
                           earlier->name);
    }
    if (config->virtual_fabrics->len + 1 >= MAX_VIRTUAL_FABRICS)
        return fail_at(element, error, "more than %d virtual fabrics", MAX_VIRTUAL_FABRICS - 1);
    g_array_append_val(config->virtual_fabrics, spec);
    return true;
}

bool load_virtual_fabrics(struct config *config, xmlNode *root, GError **error)
{
    FOR_EACH_ELEMENT (element, root)
        if (xml_is(element, "VirtualFabric") && !add(config, element, error))
            return false;
    return true;
}
