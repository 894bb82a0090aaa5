/*
 * Linux's ib_umad and ib_mad, for every host of a simulated fabric. It does no I/O and has no clock:
 * everything happens at the time last given to kernel_advance(). Failures are negative errno values.
 */
#pragma once

#include "sim/fabric.h"
#include "sim/kernel/rules.h"

struct kernel;

/* An open umad or issm device. */
struct descriptor;

/* Takes a message for the program, borrowed for the call, or NULL when the adapter has vanished. */
typedef void descriptor_reader(void *owner, const ib_user_mad_t *message);

struct opening {
    const char *client; /* its name in the answer to `sent` */
    const char *host;
    const char *adapter;
    int number;
    bool issm;
    descriptor_reader *reader; /* may not call the kernel */
    void *owner;
};

struct kernel *kernel_new(uint32_t seed, usec_t now);
/* Close all descriptors first. */
void kernel_free(struct kernel *kernel);

/* Does all that is due up to `now`. Returns when something is next due, or INT64_MAX. */
usec_t kernel_advance(struct kernel *kernel, usec_t now);

/* One line of the fabric's command language, or `sent`. */
bool kernel_command(struct kernel *kernel, const char *line, GString *answer, GError **error);

/* As sim_fabric_local_ports(). */
GArray *kernel_ports(struct kernel *kernel, const char *host, GError **error);

/* Fails with -EAGAIN for an issm device that is open already. */
int descriptor_open(struct kernel *kernel, const struct opening *opening, struct descriptor **opened);
void descriptor_close(struct descriptor *descriptor);

/* Returns the agent's id. */
int descriptor_register(struct descriptor *descriptor, const struct registration *wanted);
int descriptor_unregister(struct descriptor *descriptor, uint32_t agent_id);

/* `size` counts the umad header too. */
int descriptor_write(struct descriptor *descriptor, const ib_user_mad_t *message, size_t size);
