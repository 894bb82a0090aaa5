/*
 * How the stand-in for libibumad reaches the umad layer: over a socket in libfabricsim.so, and by plain
 * calls in tests. Each function stands for one use of sysfs or one system call on a umad device, and
 * fails with a negative errno value. The stand-in itself needs nothing but libc.
 */
#pragma once

#include "sim/fabric.h"
#include "sim/kernel/rules.h"

#include <errno.h>

/* Returns how many ports this host has, in an array to free(). */
size_t transport_ports(struct sim_local_port **ports);

/* A file that only root, or the simulator's own user, may open. */
void transport_private_file(char *path, size_t size);

int transport_open(const struct sim_local_port *port);
void transport_close(int descriptor);

/* The result is closed with a plain close(). `flags` are open()'s. */
int transport_open_issm(const struct sim_local_port *port, int flags);

int transport_register(int descriptor, const struct registration *wanted);
int transport_unregister(int descriptor, uint32_t agent_id);

int transport_write(int descriptor, const ib_user_mad_t *message, size_t size);

/* Returns 0 when a read has something to report, or -ETIMEDOUT. A negative timeout is none. */
int transport_poll(int descriptor, int timeout_ms);

/* Never waits for a message. One that does not fit stays queued, and the result is read_verdict()'s. */
int transport_read(int descriptor, ib_user_mad_t *message, size_t size);

/* Whether `size` bytes take the message. Unless that is -EINVAL, the reader gets at least one packet. */
static inline int read_verdict(const ib_user_mad_t *message, size_t size)
{
    if (size >= message->length)
        return 0;
    return size >= sizeof *message + WHOLE_MAD ? -ENOSPC : -EINVAL;
}
