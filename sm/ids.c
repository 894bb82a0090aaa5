#include "sm/ids.h"

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>

struct entry {
    uint64_t guid;
    uint32_t id;
    uint8_t port;
};

struct ids {
    char *path;
    GHashTable *entries;
    GString *text; /* the file: a line "GUID PORT ID" for each entry */
    uint32_t next_node, next_port;
    bool unsaved, warned;
};

static guint hash_entry(const void *key)
{
    const struct entry *entry = key;

    return guid_hash(&entry->guid) + entry->port;
}

static gboolean same_port(const void *first, const void *second)
{
    const struct entry *a = first;
    const struct entry *b = second;

    return a->guid == b->guid && a->port == b->port;
}

static uint32_t *next_id(struct ids *ids, uint8_t port)
{
    return port == 0 ? &ids->next_node : &ids->next_port;
}

static void add(struct ids *ids, const struct entry *entry)
{
    g_hash_table_add(ids->entries, g_memdup2(entry, sizeof *entry));
    g_string_append_printf(ids->text, "0x%016" PRIx64 " %u %u\n", entry->guid, entry->port, entry->id);
    *next_id(ids, entry->port) = entry->id + 1;
}

/* Ids must rise from line to line, so that no damage can give one id to two ports. */
static bool load_line(struct ids *ids, char *line)
{
    const uint64_t guid = g_ascii_strtoull(line, &line, 16);
    const uint64_t port = g_ascii_strtoull(line, &line, 10);
    char *end = NULL;
    const uint64_t id = g_ascii_strtoull(line, &end, 10);
    const struct entry entry = {.guid = guid, .port = (uint8_t)port, .id = (uint32_t)id};

    if (end == line || *end != '\0' || port > UINT8_MAX || id >= ID_LIMIT || id < *next_id(ids, entry.port) ||
        g_hash_table_contains(ids->entries, &entry))
        return false;
    add(ids, &entry);
    return true;
}

static void load(struct ids *ids)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    unsigned number = 0;
    unsigned first_bad = 0;

    if (!g_file_get_contents(ids->path, &text, NULL, &error)) {
        if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
            return;
        g_warning("%s; instance ids will not survive a restart", error->message);
        g_clear_pointer(&ids->path, g_free);
        return;
    }
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) != NULL;) {
        number++;
        if (*g_strstrip(line) != '\0' && !load_line(ids, line) && first_bad == 0)
            first_bad = number;
    }
    if (first_bad != 0)
        g_warning("%s:%u: damaged line; ports on damaged lines get new instance ids", ids->path, first_bad);
}

struct ids *ids_open(const char *path)
{
    struct ids *ids = g_new0(struct ids, 1);

    ids->path = g_strdup(path);
    ids->entries = g_hash_table_new_full(hash_entry, same_port, g_free, NULL);
    ids->text = g_string_new(NULL);
    if (path != NULL)
        load(ids);
    return ids;
}

void ids_close(struct ids *ids)
{
    g_string_free(ids->text, TRUE);
    g_hash_table_unref(ids->entries);
    g_free(ids->path);
    g_free(ids);
}

uint32_t ids_assign(struct ids *ids, uint64_t guid, uint8_t port)
{
    const struct entry entry = {.guid = guid, .port = port, .id = *next_id(ids, port)};
    const struct entry *known = g_hash_table_lookup(ids->entries, &entry);

    if (known != NULL)
        return known->id;
    if (entry.id >= ID_LIMIT)
        return NO_ID;
    add(ids, &entry);
    ids->unsaved = true;
    return entry.id;
}

bool ids_adopt(struct ids *ids, uint64_t guid, uint8_t port, uint32_t id)
{
    const struct entry entry = {.guid = guid, .port = port, .id = id};
    const struct entry *known = g_hash_table_lookup(ids->entries, &entry);

    if (known != NULL || id < *next_id(ids, port))
        return known != NULL && known->id == id;
    add(ids, &entry);
    ids->unsaved = true;
    return true;
}

void ids_forget(struct ids *ids)
{
    g_hash_table_remove_all(ids->entries);
    g_string_truncate(ids->text, 0);
    ids->next_node = ids->next_port = 0;
}

void ids_reserve(struct ids *ids, uint32_t span)
{
    ids->next_port = MAX(ids->next_port, span);
}

void ids_save(struct ids *ids)
{
    g_autoptr(GError) error = NULL;

    if (!ids->unsaved || ids->path == NULL)
        return;
    ids->unsaved = !g_file_set_contents_full(ids->path, ids->text->str, (gssize)ids->text->len,
                                             G_FILE_SET_CONTENTS_CONSISTENT, 0644, &error);
    if (ids->unsaved && !ids->warned)
        g_warning("%s; new instance ids will not survive a restart until it can be written", error->message);
    ids->warned = ids->unsaved;
}
