/* Requests to a PA and their replies, with the extension if the server has it. */
#pragma once

#include "fe/message.h"
#include "fe/paquery/connection.h"

struct client {
    struct connection connection;
    struct pa_class_info info;
    bool extended, verbose;
    uint64_t transaction;
    GByteArray *frame;
    struct message reply;
    uint64_t refusal; /* the last request's status; PA_OK also if it got no reply */
};

/* Close it even after a failure. */
bool client_open(struct client *client, const struct endpoint *endpoint, bool verbose, GError **error);
void client_close(struct client *client);

/* Fails unless the server has the capability; `purpose` is what it was needed for. */
bool client_require(const struct client *client, enum pa_capability capability, const char *purpose,
                    GError **error);

/* The reply's records can be read until the next request. */
bool client_ask(struct client *client, enum pa_operation operation, const void *request, GError **error);
size_t client_count(const struct client *client);
void client_record(const struct client *client, size_t index, void *record);

/* For a reply that must have a record. `record` may be the request. */
bool client_ask_one(struct client *client, enum pa_operation operation, const void *request, void *record,
                    GError **error);
