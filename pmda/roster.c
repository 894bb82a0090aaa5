#include "pmda/roster.h"

#include <glib.h>

struct roster {
    char *path;
    uint32_t capacity, first_unused;
    GList *entries;      /* by number; the data is the name, or NULL */
    GQueue by_use;       /* the entries with a name, the least recently used first */
    GHashTable *by_name; /* to its entry */
    char *saved;         /* the file's text: "NUMBER NAME" on each line, in order of use */
    GThreadPool *writer;
    bool warned; /* the writer's */
};

static void write_file(void *text, void *context)
{
    struct roster *roster = context;
    g_autoptr(GError) error = NULL;
    const GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;

    if (!g_file_set_contents_full(roster->path, text, -1, flags, 0644, &error) && !roster->warned)
        g_warning("%s; names may get other numbers after a restart", error->message);
    roster->warned = error != NULL;
    g_free(text);
}

static void give(struct roster *roster, GList *entry, const char *name)
{
    entry->data = g_strdup(name);
    g_hash_table_insert(roster->by_name, entry->data, entry);
    g_queue_push_tail_link(&roster->by_use, entry);
}

static void load(struct roster *roster)
{
    if (!g_file_get_contents(roster->path, &roster->saved, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(roster->saved, "\n", -1);

    for (char **line = lines; *line != NULL; line++) {
        char *name = NULL;
        const uint64_t number = g_ascii_strtoull(*line, &name, 10);

        if (name != *line && *g_strstrip(name) != '\0' && number < roster->capacity &&
            roster->entries[number].data == NULL && roster_number(roster, name) < 0)
            give(roster, &roster->entries[number], name);
    }
}

struct roster *roster_open(const char *directory, const char *file, uint32_t capacity)
{
    struct roster *roster = g_new0(struct roster, 1);

    roster->path = g_build_filename(directory, file, NULL);
    roster->capacity = capacity;
    roster->entries = g_new0(GList, capacity);
    roster->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    roster->writer = g_thread_pool_new(write_file, roster, 1, FALSE, NULL);
    load(roster);
    return roster;
}

void roster_close(struct roster *roster)
{
    g_thread_pool_free(roster->writer, FALSE, TRUE);
    g_hash_table_unref(roster->by_name);
    g_free(roster->entries);
    g_free(roster->saved);
    g_free(roster->path);
    g_free(roster);
}

bool roster_touch(struct roster *roster, const char *name)
{
    GList *entry = g_hash_table_lookup(roster->by_name, name);

    if (entry == NULL)
        return false;
    g_queue_unlink(&roster->by_use, entry);
    g_queue_push_tail_link(&roster->by_use, entry);
    return true;
}

void roster_enrol(struct roster *roster, const char *name)
{
    if (roster_touch(roster, name))
        return;
    while (roster->first_unused < roster->capacity && roster->entries[roster->first_unused].data != NULL)
        roster->first_unused++;
    if (roster->first_unused < roster->capacity) {
        give(roster, &roster->entries[roster->first_unused], name);
        return;
    }
    GList *oldest = g_queue_pop_head_link(&roster->by_use);

    g_hash_table_remove(roster->by_name, oldest->data);
    give(roster, oldest, name);
}

void roster_save(struct roster *roster)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const GList *entry = roster->by_use.head; entry != NULL; entry = entry->next)
        g_string_append_printf(text, "%td %s\n", entry - roster->entries, (const char *)entry->data);
    if (strcmp(text->str, roster->saved != NULL ? roster->saved : "") == 0)
        return;
    g_free(roster->saved);
    roster->saved = g_strdup(text->str);
    g_thread_pool_push(roster->writer, g_strdup(text->str), NULL);
}

int roster_number(const struct roster *roster, const char *name)
{
    const GList *entry = g_hash_table_lookup(roster->by_name, name);

    return entry != NULL ? (int)(entry - roster->entries) : -1;
}

const char *roster_name(const struct roster *roster, uint32_t number)
{
    return number < roster->capacity ? roster->entries[number].data : NULL;
}
