/* Frames of the out-of-band protocol: a frame's header, a MAD's header, and records. */
#pragma once

#include "fe/protocol.h"

/* Enough to tell a frame's length. opapaquery needs them in one piece, and is faster if they come alone. */
#define FRAME_PREFIX_SIZE 8

struct message_header {
    uint64_t base_version, class, class_version, method, status, transaction, attribute, modifier, stride;
    uint64_t vendor;
};

/* A frame that was received, and is borrowed. */
struct message {
    struct message_header header;
    enum pa_operation operation; /* PA_OPERATION_COUNT if it is none */
    bool extended;
    const uint8_t *payload;
    size_t length;
};

/* Of the whole frame. 0 if it is not one of this protocol's, or is shorter than its headers. */
size_t frame_length(const uint8_t prefix[FRAME_PREFIX_SIZE]);

/* `length` is what frame_length() gave. False if the lengths within disagree. */
bool message_parse(const uint8_t *frame, size_t length, struct message *message);

/* The client's side. `request` is the operation's struct, or NULL if it has none. */
GByteArray *message_request(enum pa_operation operation, bool extended, uint64_t transaction,
                            const void *request);
size_t message_reply_count(const struct message *reply, enum pa_operation operation);
void message_reply_record(const struct message *reply, enum pa_operation operation, size_t index,
                          void *record);

/* The server's side. Decodes the request, or says why it cannot be served. */
enum pa_status message_read_request(const struct message *message, union pa_request *request);

struct reply {
    const struct message *request;
    GByteArray *frame;
};

struct reply reply_start(const struct message *request);
/* `record` is the operation's struct. */
void reply_add(struct reply *reply, const void *record);
/* Returns the frame. With an error it has no records, but the extension carries `reason`, which may be NULL.
 */
GByteArray *reply_finish(struct reply *reply, enum pa_status status, const char *reason);

/* What the status means, with the server's own reason if it gave one. The caller frees it. */
char *message_describe_error(const struct message *reply);
