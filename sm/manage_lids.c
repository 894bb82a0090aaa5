/* Gives each end port a LID: the one that it has, or had, or else the lowest that nobody ever had. */
#include "config/file.h"
#include "config/guid_lines.h"
#include "sm/manage.h"

#include <inttypes.h>

#define BOOK_LIMIT_MIB 16

/* Who has had each LID. The file has the format of OpenSM's guid2lid. */
struct lid_book {
    char *path;
    uint64_t owner[LID_LIMIT];
    GHashTable *lids; /* from a pointer into `owner` to its index */
    bool unsaved, warned;
};

static uint16_t booked_lid(const struct lid_book *book, uint64_t guid)
{
    return (uint16_t)GPOINTER_TO_UINT(g_hash_table_lookup(book->lids, &guid));
}

static void strike(struct lid_book *book, uint16_t lid)
{
    g_hash_table_remove(book->lids, &book->owner[lid]);
    book->owner[lid] = 0;
}

static void book_lid(struct lid_book *book, uint64_t guid, uint16_t lid)
{
    if (book->owner[lid] == guid)
        return;
    strike(book, booked_lid(book, guid));
    strike(book, lid);
    book->owner[lid] = guid;
    g_hash_table_insert(book->lids, &book->owner[lid], GUINT_TO_POINTER(lid));
    book->unsaved = true;
}

static bool take_line(void *book, uint64_t guid, const char *value, GError **error)
{
    const uint64_t lid = g_ascii_strtoull(value, NULL, 0);

    if (guid == 0 || lid == 0 || lid >= LID_LIMIT)
        return fail(error, ERROR_INVALID, "expected a port GUID and a LID from 0x0001 to 0xbfff");
    book_lid(book, guid, (uint16_t)lid);
    return true;
}

static void load(struct lid_book *book, const char *path)
{
    g_autoptr(GError) error = NULL;

    if (path == NULL || !g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    g_autofree char *text = file_read_secret(path, BOOK_LIMIT_MIB, &error);

    if (text == NULL || !guid_lines_parse(text, path, take_line, book, &error))
        g_warning("%s; ports that have lost their LIDs may get others", error->message);
}

struct lid_book *lid_book_open(const char *own_file, const char *opensm_file)
{
    struct lid_book *book = g_new0(struct lid_book, 1);

    book->path = g_strdup(own_file);
    book->lids = g_hash_table_new(guid_hash, g_int64_equal);
    /* Ours comes last, and so wins. */
    load(book, opensm_file);
    load(book, own_file);
    return book;
}

void lid_book_close(struct lid_book *book)
{
    g_hash_table_unref(book->lids);
    g_free(book->path);
    g_free(book);
}

static void save(struct lid_book *book)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    if (!book->unsaved || book->path == NULL)
        return;
    for (unsigned lid = 1; lid < LID_LIMIT; lid++)
        if (book->owner[lid] != 0)
            g_string_append_printf(text, "0x%016" PRIx64 " 0x%04x 0x%04x\n\n", book->owner[lid], lid, lid);
    book->unsaved = !g_file_set_contents_full(book->path, text->str, (gssize)text->len,
                                              G_FILE_SET_CONTENTS_CONSISTENT, 0644, &error);
    if (book->unsaved && !book->warned)
        g_warning("%s; new LIDs will not survive a restart of both their port and the agent", error->message);
    book->warned = book->unsaved;
}

static bool claim(struct sm *sm, struct port *port, uint16_t lid)
{
    if (lid == 0 || sm->by_lid[lid] != NULL)
        return false;
    sm->by_lid[lid] = port;
    sm->top = MAX(sm->top, lid);
    port->record->lid = lid;
    book_lid(sm->book, port->guid, lid);
    return true;
}

enum choice {
    UNDISPUTED,
    PRESENT,
    BOOKED
};

/* Removes from `ports` those that get the LID of that choice. */
static void claim_all(struct sm *sm, GPtrArray *ports, enum choice choice)
{
    guint left = 0;

    for (guint i = 0; i < ports->len; i++) {
        struct port *port = ports->pdata[i];
        const uint16_t lid = choice == BOOKED ? booked_lid(sm->book, port->guid) : port->info.lid;

        if ((choice == UNDISPUTED && sm->book->owner[lid] != port->guid) || !claim(sm, port, lid))
            ports->pdata[left++] = port;
    }
    g_ptr_array_set_size(ports, (int)left);
}

static int by_guid(const void *first, const void *second)
{
    const uint64_t a = (*(struct port *const *)first)->guid;
    const uint64_t b = (*(struct port *const *)second)->guid;

    return (a > b) - (a < b);
}

/* Those of absent ports are given away only when no other is left. */
static void claim_new(struct sm *sm, GPtrArray *ports)
{
    guint next = 0;

    g_ptr_array_sort(ports, by_guid);
    for (int reuse = 0; reuse < 2; reuse++)
        for (uint16_t lid = 1; lid < LID_LIMIT && next < ports->len; lid++)
            if (reuse || sm->book->owner[lid] == 0)
                next += claim(sm, ports->pdata[next], lid);
    for (; next < ports->len; next++) {
        struct port *port = ports->pdata[next];

        port->record->lid = 0;
        port->record->problem = PROBLEM_NO_LID;
    }
}

void lids_assign(struct sm *sm)
{
    g_autoptr(GPtrArray) ports = g_ptr_array_new();

    memset(sm->by_lid, 0, sizeof sm->by_lid);
    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node) {
            if (is_end_port(port))
                g_ptr_array_add(ports, port);
            if (is_switch(node))
                break;
        }
    claim_all(sm, ports, UNDISPUTED);
    claim_all(sm, ports, PRESENT);
    claim_all(sm, ports, BOOKED);
    claim_new(sm, ports);
    save(sm->book);
}
