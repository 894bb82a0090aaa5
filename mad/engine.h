/*
 * The request engine: keeps the wire full without flooding any one device.
 *
 * Devices take turns. First attempts, retries and background probes each have a window of their own,
 * so dead devices slow only each other. One thread uses an engine, and callbacks run on it.
 */
#pragma once

#include "config/config.h"
#include "mad/port.h"
#include "mad/request.h"

struct engine;

struct engine_counts {
    uint64_t sent;
    uint64_t timeouts; /* attempts that got no usable answer */
};

struct engine *engine_new(const struct clock *clock, const struct config *config);
void engine_free(struct engine *engine);
void engine_configure(struct engine *engine, const struct config *config);

/* Takes ownership of `port`, which may be NULL. Cancels all requests and closes the previous port. */
void engine_attach(struct engine *engine, struct local_port *port);

/* NULL when none is attached. The engine closes a port that fails. */
struct local_port *engine_port(const struct engine *engine);

/* Copies the request into the queue. Its callback never runs inside this call. */
void engine_submit(struct engine *engine, const struct mad_request *request);

/* Runs until only background requests are left. */
void engine_finish(struct engine *engine);

/* Has others' requests handed to `listener` whenever the engine runs. The listener must not run it. */
typedef void engine_listener(void *context, const struct mad_incoming *request);
void engine_listen(struct engine *engine, engine_listener *listener, void *context);

/* Sends a whole message of a class that the port serves, outside all windows. Nothing comes back. */
void engine_send(struct engine *engine, const struct mad_peer *to, const void *mad, size_t length,
                 bool expects_answer);

/* Serves background requests, and a listener, for up to `span`. Returns whether there is more to wait for. */
bool engine_serve(struct engine *engine, usec_t span);

struct engine_counts engine_counts(const struct engine *engine);

/* The longest that one request can take. */
usec_t engine_retry_budget(const struct config *config);
