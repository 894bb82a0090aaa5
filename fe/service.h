/* Answers the PA's requests from an admin. It knows nothing of sockets. */
#pragma once

#include "fe/message.h"
#include "pa/admin.h"
#include "pm/monitor.h"

#define MAX_CLIENTS 128

struct caller {
    bool identified; /* otherwise it may only read */
    struct owner owner;
    bool local; /* on this host, so that its reads may turn a costly set on */
};

struct service;

struct service *service_new(struct admin *admin, struct monitor *monitor);
void service_free(struct service *service);

/* Returns the reply's frame. Safe for any thread. It may wait for a past image, but never for the fabric. */
GByteArray *service_answer(struct service *service, const struct caller *caller,
                           const struct message *request);
