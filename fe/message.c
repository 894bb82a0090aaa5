#include "fe/message.h"

#define MAGIC 0x31e0cc01
#define FRAME_VERSION 0x80
#define FRAME_HEADER_SIZE 24
#define MAD_HEADER_SIZE 56
#define HEADERS_SIZE (FRAME_HEADER_SIZE + MAD_HEADER_SIZE)
#define REQUEST_TRAILER_SIZE 12 /* Intel's clients send it, so its servers may expect it */
#define OPA_VERSION 0x80
#define PA_CLASS 0x32
#define INTEL_OUI 0x00066a
#define RESPONSE 0x80
#define EXTENDED_MODIFIER 0x706d6461 /* "pmda"; other clients send 0 */
#define STRIDE_UNIT 8
#define MAX_REASON 512

#define HEADER_FIELD(where, bytes, name, of)                                                                 \
    {                                                                                                        \
        .at = (where), .size = (bytes), .count = 1, .member = offsetof(struct message_header, name),         \
        .unit = (of)                                                                                         \
    }

static const struct field header_fields[] = {
    HEADER_FIELD(0, 1, base_version, 1),  HEADER_FIELD(1, 1, class, 1),
    HEADER_FIELD(2, 1, class_version, 1), HEADER_FIELD(3, 1, method, 1),
    HEADER_FIELD(4, 2, status, 1),        HEADER_FIELD(8, 8, transaction, 1),
    HEADER_FIELD(16, 2, attribute, 1),    HEADER_FIELD(20, 4, modifier, 1),
    HEADER_FIELD(37, 3, vendor, 1),       HEADER_FIELD(44, 2, stride, STRIDE_UNIT),
};

static const struct record header_record = {sizeof(struct message_header), MAD_HEADER_SIZE, 0,
                                            G_N_ELEMENTS(header_fields), header_fields};

static uint32_t word_at(const uint8_t *frame, size_t index)
{
    uint32_t word;

    memcpy(&word, frame + index * sizeof word, sizeof word);
    return GUINT32_FROM_BE(word);
}

size_t frame_length(const uint8_t prefix[FRAME_PREFIX_SIZE])
{
    return word_at(prefix, 0) == MAGIC && word_at(prefix, 1) >= HEADERS_SIZE ? word_at(prefix, 1) : 0;
}

bool message_parse(const uint8_t *frame, size_t length, struct message *message)
{
    const size_t mad_length = word_at(frame, 3);

    if (mad_length < MAD_HEADER_SIZE || mad_length > length - FRAME_HEADER_SIZE)
        return false;
    *message = (struct message){.payload = frame + HEADERS_SIZE, .length = mad_length - MAD_HEADER_SIZE};
    record_decode(&header_record, false, frame + FRAME_HEADER_SIZE, &message->header);
    message->extended = message->header.modifier == EXTENDED_MODIFIER;
    while (message->operation < PA_OPERATION_COUNT &&
           operations[message->operation].attribute != message->header.attribute)
        message->operation++;
    return true;
}

static uint8_t *append_zeros(GByteArray *frame, size_t size)
{
    const guint start = frame->len;

    return memset(g_byte_array_set_size(frame, start + (guint)size)->data + start, 0, size);
}

static GByteArray *start_frame(void)
{
    GByteArray *frame = g_byte_array_new();

    append_zeros(frame, HEADERS_SIZE);
    return frame;
}

static GByteArray *finish_frame(GByteArray *frame, const struct message_header *header, size_t trailer)
{
    const uint32_t words[] = {GUINT32_TO_BE(MAGIC), GUINT32_TO_BE(frame->len + trailer),
                              GUINT32_TO_BE(FRAME_VERSION), GUINT32_TO_BE(frame->len - FRAME_HEADER_SIZE)};

    append_zeros(frame, trailer);
    memcpy(frame->data, words, sizeof words);
    record_encode(&header_record, false, header, frame->data + FRAME_HEADER_SIZE);
    return frame;
}

GByteArray *message_request(enum pa_operation operation, bool extended, uint64_t transaction,
                            const void *request)
{
    const struct operation_info *info = &operations[operation];
    const struct message_header header = {.base_version = OPA_VERSION,
                                          .class = PA_CLASS,
                                          .class_version = OPA_VERSION,
                                          .method = info->method,
                                          .transaction = transaction,
                                          .attribute = info->attribute,
                                          .modifier = extended ? EXTENDED_MODIFIER : 0,
                                          .vendor = INTEL_OUI};
    GByteArray *frame = start_frame();

    if (info->request != NULL)
        record_encode(info->request, false, request, append_zeros(frame, info->request->size));
    return finish_frame(frame, &header, REQUEST_TRAILER_SIZE);
}

size_t message_reply_count(const struct message *reply, enum pa_operation operation)
{
    const size_t size = record_size(operations[operation].reply, reply->extended);

    if (operations[operation].method != PA_GET_TABLE)
        return reply->length >= size;
    return reply->header.stride >= size ? reply->length / reply->header.stride : 0;
}

void message_reply_record(const struct message *reply, enum pa_operation operation, size_t index,
                          void *record)
{
    record_decode(operations[operation].reply, reply->extended, reply->payload + index * reply->header.stride,
                  record);
}

enum pa_status message_read_request(const struct message *message, union pa_request *request)
{
    if (message->header.class != PA_CLASS || message->operation == PA_OPERATION_COUNT)
        return PA_UNSUPPORTED;
    const struct operation_info *info = &operations[message->operation];

    if (message->header.base_version != OPA_VERSION || message->header.class_version != OPA_VERSION)
        return PA_BAD_VERSION;
    if (message->header.method != info->method)
        return PA_UNSUPPORTED;
    if (info->request == NULL)
        return PA_OK;
    if (message->length < info->request->size)
        return PA_INVALID_REQUEST;
    record_decode(info->request, false, message->payload, request);
    return PA_OK;
}

struct reply reply_start(const struct message *request)
{
    return (struct reply){request, start_frame()};
}

/* The tables' sizes include the padding that a stride needs. */
static size_t reply_size(const struct message *request)
{
    return record_size(operations[request->operation].reply, request->extended);
}

void reply_add(struct reply *reply, const void *record)
{
    const struct message *request = reply->request;

    record_encode(operations[request->operation].reply, request->extended, record,
                  append_zeros(reply->frame, reply_size(request)));
}

GByteArray *reply_finish(struct reply *reply, enum pa_status status, const char *reason)
{
    struct message_header header = reply->request->header;

    header.stride = status == PA_OK && header.method == PA_GET_TABLE ? reply_size(reply->request) : 0;
    header.method = RESPONSE | (header.method == PA_SET ? PA_GET : header.method);
    header.status = status;
    if (status != PA_OK)
        g_byte_array_set_size(reply->frame, HEADERS_SIZE);
    if (status != PA_OK && reason != NULL && reply->request->extended)
        g_byte_array_append(reply->frame, (const uint8_t *)reason, (guint)strnlen(reason, MAX_REASON));
    return finish_frame(reply->frame, &header, 0);
}

static const char *status_text(uint64_t status)
{
    static const struct {
        enum pa_status status;
        const char *text;
    } texts[] = {
        {PA_BUSY, "the server is busy"},
        {PA_BAD_VERSION, "unsupported version"},
        {PA_BAD_METHOD, "unsupported method"},
        {PA_UNSUPPORTED, "unsupported request"},
        {PA_BAD_FIELD, "invalid field"},
        {PA_NO_RESOURCES, "out of resources"},
        {PA_INVALID_REQUEST, "invalid request"},
        {PA_NO_RECORDS, "no records"},
        {PA_TOO_MANY_RECORDS, "too many records"},
        {PA_DENIED, "not permitted"},
        {PA_UNAVAILABLE, "the performance manager is unavailable"},
        {PA_NO_GROUP, "no such group"},
        {PA_NO_PORT, "no such port"},
        {PA_NO_VF, "no such virtual fabric"},
        {PA_BAD_PARAMETER, "invalid parameter"},
        {PA_NO_IMAGE, "no such image"},
        {PA_NO_DATA, "no data for the port"},
        {PA_BAD_DATA, "the port did not answer"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i].status == status)
            return texts[i].text;
    return "unknown error";
}

char *message_describe_error(const struct message *reply)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s (status 0x%04x)", status_text(reply->header.status),
                    (unsigned)reply->header.status);
    if (reply->extended && reply->length > 0)
        g_string_append(text, ": ");
    for (size_t i = 0; reply->extended && i < MIN(reply->length, MAX_REASON); i++)
        g_string_append_c(text, g_ascii_isprint(reply->payload[i]) ? (char)reply->payload[i] : '?');
    return g_string_free(text, FALSE);
}
