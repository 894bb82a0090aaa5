#include "sim/kernel/tally.h"

#include <endian.h>

struct tally {
    GHashTable *clients; /* by name */
};

struct client_tally {
    GHashTable *counts; /* by class, method and attribute, packed in that order */
};

static void client_free(void *data)
{
    struct client_tally *client = data;

    g_hash_table_unref(client->counts);
    g_free(client);
}

struct tally *tally_new(void)
{
    struct tally *tally = g_new(struct tally, 1);

    tally->clients = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, client_free);
    return tally;
}

void tally_free(struct tally *tally)
{
    g_hash_table_unref(tally->clients);
    g_free(tally);
}

struct client_tally *tally_client(struct tally *tally, const char *name)
{
    struct client_tally *client = g_hash_table_lookup(tally->clients, name);

    if (client == NULL) {
        client = g_new(struct client_tally, 1);
        client->counts = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(tally->clients, g_strdup(name), client);
    }
    return client;
}

void tally_count(struct client_tally *client, const struct umad_hdr *header)
{
    void *kind = GUINT_TO_POINTER((guint)header->mgmt_class << 24 | (guint)header->method << 16 |
                                  be16toh(header->attr_id));
    const gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(client->counts, kind));

    g_hash_table_insert(client->counts, kind, GSIZE_TO_POINTER(count + 1));
}

static int compare_kinds(const void *one, const void *other)
{
    return (GPOINTER_TO_UINT(one) > GPOINTER_TO_UINT(other)) -
           (GPOINTER_TO_UINT(one) < GPOINTER_TO_UINT(other));
}

static void print_client(const char *name, const struct client_tally *client, GString *answer)
{
    g_autoptr(GList) kinds = g_list_sort(g_hash_table_get_keys(client->counts), compare_kinds);

    for (const GList *item = kinds; item != NULL; item = item->next) {
        const guint kind = GPOINTER_TO_UINT(item->data);

        g_string_append_printf(answer, "%s 0x%02x 0x%02x 0x%04x %zu\n", name, kind >> 24, kind >> 16 & 0xff,
                               kind & 0xffff,
                               GPOINTER_TO_SIZE(g_hash_table_lookup(client->counts, item->data)));
    }
}

void tally_print(const struct tally *tally, GString *answer)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(tally->clients), (GCompareFunc)g_strcmp0);

    for (const GList *name = names; name != NULL; name = name->next)
        print_client(name->data, g_hash_table_lookup(tally->clients, name->data), answer);
}

void tally_reset(struct tally *tally)
{
    GHashTableIter clients;

    g_hash_table_iter_init(&clients, tally->clients);
    for (void *client = NULL; g_hash_table_iter_next(&clients, NULL, &client);)
        g_hash_table_remove_all(((struct client_tally *)client)->counts);
}
