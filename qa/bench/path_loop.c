/*
 * Asks the subnet administrator for paths from the local port, as fast as it answers.
 *
 *     path_loop QUERIES LID...
 * The LIDs take turns as the destination. Prints the seconds taken; any wrong answer ends the run.
 */
#include <endian.h>
#include <err.h>
#include <glib.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW = 32,
    TIMEOUT_MS = 5000,
    LAST_UNICAST_LID = 0xbfff,
    DLID_OFFSET = 40, /* in a PathRecord */
    SLID_OFFSET = 42,
    BY_BOTH_LIDS = 0x30, /* the component mask */
};

typedef struct {
    int fd, agent;
    uint16_t own_lid, manager_lid;
    void *umad;
    char **lids;
    uint32_t lid_count;
} Client;

static uint32_t parse_number(const char *text, uint32_t max)
{
    g_autoptr(GError) error = NULL;
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, max, &value, &error))
        errx(EXIT_FAILURE, "%s", error->message);
    return (uint32_t)value;
}

/* In network order. */
static uint16_t destination(const Client *client, uint32_t serial)
{
    return htobe16((uint16_t)parse_number(client->lids[serial % client->lid_count], LAST_UNICAST_LID));
}

static void open_port(Client *client)
{
    umad_port_t port;
    if (umad_init() < 0 || umad_get_port(NULL, 0, &port) < 0)
        errx(EXIT_FAILURE, "no InfiniBand port");
    client->own_lid = (uint16_t)port.base_lid;
    client->manager_lid = (uint16_t)port.sm_lid;
    client->fd = umad_open_port(port.ca_name, port.portnum);
    umad_release_port(&port);
    client->agent = umad_register(client->fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
    if (client->agent < 0)
        errx(EXIT_FAILURE, "cannot use the InfiniBand port");
    client->umad = g_malloc0(umad_size() + sizeof(struct umad_sa_packet));
}

static void ask(const Client *client, uint32_t serial)
{
    struct umad_sa_packet *query = umad_get_mad(client->umad);
    const uint16_t from = htobe16(client->own_lid);
    const uint16_t to = destination(client, serial);
    *query = (struct umad_sa_packet){.mad_hdr = {.base_version = UMAD_BASE_VERSION,
                                                 .mgmt_class = UMAD_CLASS_SUBN_ADM,
                                                 .class_version = UMAD_SA_CLASS_VERSION,
                                                 .method = UMAD_METHOD_GET,
                                                 .tid = htobe64(serial),
                                                 .attr_id = htobe16(UMAD_SA_ATTR_PATH_REC)},
                                     .comp_mask = htobe64(BY_BOTH_LIDS)};
    memcpy(query->data + DLID_OFFSET, &to, sizeof to);
    memcpy(query->data + SLID_OFFSET, &from, sizeof from);
    umad_set_addr(client->umad, client->manager_lid, 1, 0, (int)UMAD_QKEY);
    if (umad_send(client->fd, client->agent, client->umad, sizeof *query, TIMEOUT_MS, 0) < 0)
        errx(EXIT_FAILURE, "cannot send query %u", serial);
}

static void check_answer(const Client *client)
{
    const struct umad_sa_packet *answer = umad_get_mad(client->umad);
    int length = sizeof *answer;
    if (umad_recv(client->fd, client->umad, &length, 2 * TIMEOUT_MS) < 0 || umad_status(client->umad) != 0)
        errx(EXIT_FAILURE, "no answer from LID %u", client->manager_lid);
    const uint16_t to = destination(client, (uint32_t)be64toh(answer->mad_hdr.tid));
    if (answer->mad_hdr.status != 0 || memcmp(answer->data + DLID_OFFSET, &to, sizeof to) != 0)
        errx(EXIT_FAILURE, "no path to LID %u (status 0x%04x)", be16toh(to), be16toh(answer->mad_hdr.status));
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(EXIT_FAILURE, "usage: path_loop QUERIES LID...");
    const uint32_t queries = parse_number(argv[1], INT32_MAX);
    Client client = {.lids = argv + 2, .lid_count = (uint32_t)argc - 2};
    open_port(&client);

    const gint64 start = g_get_monotonic_time();
    for (uint32_t asked = 0, answered = 0; answered < queries; answered++) {
        while (asked < queries && asked - answered < WINDOW)
            ask(&client, ++asked);
        check_answer(&client);
    }
    printf("%.6f\n", (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
    g_free(client.umad);
    return EXIT_SUCCESS;
}
