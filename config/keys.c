/* <MKey>, and the files guid2mkey and neighbors that OpenSM keeps. */
#include "config/keys.h"

#include "config/file.h"
#include "config/guid_lines.h"
#include "config/sections.h"

#define KEY_FILE_LIMIT_MIB 32

static bool parse_hex(const char *text, uint64_t *number)
{
    return g_ascii_strncasecmp(text, "0x", 2) == 0 &&
           g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, number, NULL);
}

static void note_distinct(struct config *config, uint64_t key)
{
    for (guint i = 0; i < config->distinct_keys->len; i++)
        if (g_array_index(config->distinct_keys, uint64_t, i) == key)
            return;
    if (config->distinct_keys->len <= MAX_KEYS_TO_TRY)
        g_array_append_val(config->distinct_keys, key);
}

static void put(GHashTable *table, uint64_t place, uint64_t number)
{
    g_hash_table_insert(table, g_memdup2(&place, sizeof place), g_memdup2(&number, sizeof number));
}

static bool add_key(void *context, uint64_t guid, const char *value, GError **error)
{
    struct config *config = context;
    const uint64_t *earlier = g_hash_table_lookup(config->m_keys, &guid);
    uint64_t key = 0;

    if (!parse_hex(value, &key))
        return fail(error, ERROR_INVALID, "a key is 0x and up to 16 hex digits");
    if (earlier != NULL && *earlier != key)
        return fail(error, ERROR_INVALID, "this GUID has another key above");
    put(config->m_keys, guid, key);
    note_distinct(config, key);
    return true;
}

/* One number for a port. GUIDs of one fabric do not differ in their top byte alone. */
static uint64_t end_of_link(uint64_t port_guid, uint64_t number)
{
    return port_guid ^ number << 56;
}

/* "0xGUID:PORT 0xGUID:PORT", with its colons already made spaces. */
static bool add_neighbour(void *context, uint64_t guid, const char *value, GError **error)
{
    struct config *config = context;
    char *rest = NULL;
    const uint64_t number = g_ascii_strtoull(value, &rest, 10);
    const uint64_t peer = g_ascii_strtoull(rest, NULL, 16);

    if (rest == value || *rest != ' ' || number > UINT8_MAX || peer == 0)
        return fail(error, ERROR_INVALID, "expected 0xGUID:PORT 0xGUID:PORT");
    put(config->neighbours, end_of_link(guid, number), peer);
    return true;
}

static bool load_file(struct config *config, const xmlNode *element, guid_line_fn *take, GError **error)
{
    if (element == NULL)
        return true;
    g_autofree char *path = file_beside(config->path, xml_text(element));
    g_autofree char *text = file_read_secret(path, KEY_FILE_LIMIT_MIB, error);

    if (text == NULL)
        return xml_locate_error(element, error);
    return guid_lines_parse(g_strdelimit(text, ":", ' '), path, take, config, error);
}

/* Not left to the schema, whose errors quote the value. */
bool load_hex_secret(const xmlNode *element, uint64_t *number, GError **error)
{
    return element == NULL || parse_hex(xml_text(element), number) ||
           fail_at(element, error, "<%s> must be 0x and up to 16 hex digits", xml_name(element));
}

bool load_keys(struct config *config, xmlNode *root, GError **error)
{
    xmlNode *subnet = xml_child(root, "Subnet");

    if (!load_hex_secret(xml_child(subnet, "MKey"), &config->m_key, error) ||
        !load_file(config, xml_child(subnet, "MKeyFile"), add_key, error) ||
        !load_file(config, xml_child(subnet, "NeighborsFile"), add_neighbour, error))
        return false;
    if (config->distinct_keys->len > MAX_KEYS_TO_TRY)
        g_array_set_size(config->distinct_keys, 0);
    return true;
}

uint64_t keys_of_port(const struct config *config, uint64_t port_guid)
{
    const uint64_t *key = g_hash_table_lookup(config->m_keys, &port_guid);

    return key != NULL ? *key : config->m_key;
}

bool keys_beyond_port(const struct config *config, uint64_t port_guid, uint8_t number, uint64_t *key)
{
    const uint64_t end = end_of_link(port_guid, number);
    const uint64_t *peer = g_hash_table_lookup(config->neighbours, &end);

    if (peer != NULL)
        *key = keys_of_port(config, *peer);
    return peer != NULL;
}
