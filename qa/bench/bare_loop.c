/*
 * The floor for a sweep: sends the requests listed in a file and throws the replies away.
 * It shares no code with the agent, so that it cannot share the agent's waste.
 *
 * Each line of the file is one Get, and lines with the same LID are one device's:
 *     LID ATTRIBUTE PORT         PerfMgt, routed by LID
 *     LID ATTRIBUTE PORT 0,1,7   subnet management, along that directed route
 * Prints one line per pass: seconds, CPU seconds, requests.
 */
#include <endian.h>
#include <err.h>
#include <glib.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    WINDOW = 64,
    DEVICE_WINDOW = 2,
    TIMEOUT_MS = 5000,
    PERMISSIVE_LID = 0xffff,
    PORT_SELECT_OFFSET = 41, /* in umad_packet.data: 40 reserved bytes, then byte 1 */
};

typedef struct {
    uint16_t attribute;
    uint8_t port;
    gboolean directed;
    uint8_t hops;
    uint8_t path[UMAD_SMP_MAX_HOPS];
} Request;

typedef struct {
    GArray *requests;
    guint sent;
    guint in_flight;
    GList turn; /* its place in Loop.ready; data is NULL while it is not there */
} Device;

typedef struct {
    int fd;
    int perf_agent;
    int directed_agent;
    void *umad;
    Device *devices; /* indexed by LID */
    GQueue ready;
    uint16_t serial;
} Loop;

static gboolean parse_number(const char *text, guint64 max, guint64 *value)
{
    return g_ascii_string_to_unsigned(text, 10, 0, max, value, NULL);
}

static gboolean parse_route(const char *text, Request *request)
{
    g_auto(GStrv) ports = g_strsplit(text, ",", -1);
    const guint length = g_strv_length(ports);
    if (length == 0 || length > UMAD_SMP_MAX_HOPS)
        return FALSE;
    for (guint i = 0; i < length; i++) {
        guint64 port = 0;
        if (!parse_number(ports[i], UINT8_MAX, &port))
            return FALSE;
        request->path[i] = (uint8_t)port;
    }
    request->directed = TRUE;
    request->hops = (uint8_t)(length - 1);
    return TRUE;
}

static gboolean add_request(Loop *loop, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 4);
    guint64 lid = 0;
    guint64 attribute = 0;
    guint64 port = 0;
    if (g_strv_length(words) < 3 || !parse_number(words[0], PERMISSIVE_LID - 1, &lid) ||
        !parse_number(words[1], UINT16_MAX, &attribute) || !parse_number(words[2], UINT8_MAX, &port))
        return FALSE;
    Request request = {.attribute = (uint16_t)attribute, .port = (uint8_t)port};
    if (words[3] && !parse_route(words[3], &request))
        return FALSE;

    Device *device = &loop->devices[lid];
    if (!device->requests)
        device->requests = g_array_new(FALSE, FALSE, sizeof(Request));
    g_array_append_val(device->requests, request);
    return TRUE;
}

static void load_requests(Loop *loop, const char *path)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error))
        errx(EXIT_FAILURE, "%s", error->message);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0; lines[i]; i++)
        if (*lines[i] && !add_request(loop, lines[i]))
            errx(EXIT_FAILURE, "%s:%u: expected LID ATTRIBUTE PORT [ROUTE]", path, i + 1);
}

static void open_port(Loop *loop)
{
    if (umad_init() < 0)
        errx(EXIT_FAILURE, "cannot initialise libibumad");
    loop->fd = umad_open_port(NULL, 0);
    if (loop->fd < 0)
        errx(EXIT_FAILURE, "cannot open a port: %s", g_strerror(-loop->fd));
    loop->perf_agent = umad_register(loop->fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL);
    loop->directed_agent = umad_register(loop->fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);
    if (loop->perf_agent < 0 || loop->directed_agent < 0)
        errx(EXIT_FAILURE, "cannot register the management classes");
}

/* Puts the device at the back of the queue if it has work left and room for it. */
static void offer_turn(Loop *loop, Device *device)
{
    if (device->turn.data || !device->requests || device->sent == device->requests->len ||
        device->in_flight == DEVICE_WINDOW)
        return;
    device->turn.data = device;
    g_queue_push_tail_link(&loop->ready, &device->turn);
}

static void encode_directed(void *umad, const Request *request)
{
    struct umad_smp *smp = umad_get_mad(umad);
    smp->mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE;
    smp->attr_mod = htobe32(request->port);
    smp->hop_cnt = request->hops;
    smp->dr_slid = smp->dr_dlid = htobe16(PERMISSIVE_LID);
    memcpy(smp->initial_path, request->path, sizeof request->path);
    umad_set_addr(umad, PERMISSIVE_LID, 0, 0, 0);
}

static void encode_perf(void *umad, uint16_t lid, const Request *request)
{
    struct umad_packet *packet = umad_get_mad(umad);
    packet->mad_hdr.mgmt_class = UMAD_CLASS_PERF_MGMT;
    packet->data[PORT_SELECT_OFFSET] = request->port;
    umad_set_addr(umad, lid, 1, 0, (int)UMAD_QKEY);
}

static void send_next(Loop *loop)
{
    Device *device = g_queue_pop_head_link(&loop->ready)->data;
    const Request *request = &g_array_index(device->requests, Request, device->sent);
    const uint16_t lid = (uint16_t)(device - loop->devices);

    memset(loop->umad, 0, umad_size() + sizeof(struct umad_packet));
    struct umad_hdr *header = umad_get_mad(loop->umad);
    header->base_version = UMAD_BASE_VERSION;
    header->class_version = 1;
    header->method = UMAD_METHOD_GET;
    header->attr_id = htobe16(request->attribute);
    /* The low 16 bits name the device, so that a reply needs no table. */
    header->tid = htobe64((uint64_t)loop->serial++ << 16 | lid);
    if (request->directed)
        encode_directed(loop->umad, request);
    else
        encode_perf(loop->umad, lid, request);

    const int agent = request->directed ? loop->directed_agent : loop->perf_agent;
    if (umad_send(loop->fd, agent, loop->umad, sizeof(struct umad_packet), TIMEOUT_MS, 0) < 0)
        err(EXIT_FAILURE, "cannot send to LID %u", lid);
    device->sent++;
    device->in_flight++;
    device->turn.data = NULL;
    offer_turn(loop, device);
}

/* A failed request is cheaper than an answered one, so it would flatter the floor. */
static void receive_reply(Loop *loop)
{
    int length = sizeof(struct umad_packet);
    if (umad_recv(loop->fd, loop->umad, &length, 2 * TIMEOUT_MS) < 0)
        err(EXIT_FAILURE, "no reply");
    const struct umad_hdr *header = umad_get_mad(loop->umad);
    const uint16_t lid = (uint16_t)be64toh(header->tid);
    if (umad_status(loop->umad) != 0 || (be16toh(header->status) & ~UMAD_SMP_DIRECTION) != 0)
        errx(EXIT_FAILURE, "LID %u did not answer attribute 0x%x", lid, be16toh(header->attr_id));
    loop->devices[lid].in_flight--;
    offer_turn(loop, &loop->devices[lid]);
}

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void run_pass(Loop *loop)
{
    for (guint lid = 0; lid < PERMISSIVE_LID; lid++) {
        loop->devices[lid].sent = 0;
        offer_turn(loop, &loop->devices[lid]);
    }
    const double start = seconds(CLOCK_MONOTONIC);
    const double start_cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    guint sent = 0;
    for (guint answered = 0; answered < sent || loop->ready.length > 0; answered++) {
        for (; sent - answered < WINDOW && loop->ready.length > 0; sent++)
            send_next(loop);
        receive_reply(loop);
    }
    printf("%.6f %.6f %u\n", seconds(CLOCK_MONOTONIC) - start, seconds(CLOCK_PROCESS_CPUTIME_ID) - start_cpu,
           sent);
}

int main(int argc, char **argv)
{
    static Device devices[PERMISSIVE_LID + 1];
    guint64 passes = 0;
    if (argc != 3 || !parse_number(argv[2], G_MAXUINT, &passes))
        errx(EXIT_FAILURE, "usage: bare_loop REQUEST_FILE PASSES");

    Loop loop = {.devices = devices};
    load_requests(&loop, argv[1]);
    open_port(&loop);
    /* umad_size() is right only once a port is open. */
    loop.umad = g_malloc(umad_size() + sizeof(struct umad_packet));
    for (guint64 pass = 0; pass < passes; pass++)
        run_pass(&loop);
    g_free(loop.umad);
    umad_close_port(loop.fd);
    return EXIT_SUCCESS;
}
