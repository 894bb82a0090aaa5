/* What can be asked of a PA, and with which records. */
#pragma once

#include "fe/records.h"

enum pa_method {
    PA_GET = 0x01,
    PA_SET = 0x02,
    PA_GET_TABLE = 0x12,
};

enum pa_status {
    PA_OK = 0,
    PA_BUSY = 0x0001,
    PA_BAD_VERSION = 0x0004,
    PA_BAD_METHOD = 0x0008,
    PA_UNSUPPORTED = 0x000c,
    PA_BAD_FIELD = 0x001c,
    PA_NO_RESOURCES = 0x0100,
    PA_INVALID_REQUEST = 0x0200,
    PA_NO_RECORDS = 0x0300,
    PA_TOO_MANY_RECORDS = 0x0400,
    PA_DENIED = 0x0700,
    PA_UNAVAILABLE = 0x0a00,
    PA_NO_GROUP = 0x0b00,
    PA_NO_PORT = 0x0c00,
    PA_NO_VF = 0x0d00,
    PA_BAD_PARAMETER = 0x0e00,
    PA_NO_IMAGE = 0x0f00,
    PA_NO_DATA = 0x1000,
    PA_BAD_DATA = 0x1100,
};

/* The comments name the structs of the request and the reply, less "pa_". */
enum pa_operation {
    PA_CLASS_INFO,     /* none, class_info */
    PA_GROUP_NAMES,    /* none, name */
    PA_GROUP_LIST,     /* image, name */
    PA_GROUP_INFO,     /* name, group_info */
    PA_GROUP_CONFIG,   /* name, member */
    PA_GROUP_NODES,    /* filter, node */
    PA_GROUP_LINKS,    /* filter, link */
    PA_PORT_COUNTERS,  /* counters, counters */
    PA_CLEAR_PORT,     /* clear, clear */
    PA_CLEAR_ALL,      /* clear, clear */
    PA_CONFIG,         /* config, config */
    PA_FREEZE,         /* image, image */
    PA_RELEASE,        /* image, image */
    PA_RENEW,          /* image, image */
    PA_MOVE,           /* move, move */
    PA_IMAGE_INFO,     /* image_info, image_info */
    PA_FOCUS,          /* focus_request, focus */
    PA_FOCUS_BY_TESTS, /* focus_request, focus */
    PA_VF_NAMES,       /* none, name */
    PA_VF_LIST,        /* image, name */
    PA_VF_INFO,        /* name, group_info */
    PA_VF_CONFIG,      /* name, member */
    PA_VF_COUNTERS,    /* counters, counters */
    PA_CLEAR_VF,       /* clear, clear */
    PA_VF_FOCUS,       /* focus_request, focus */
    PA_LOOKUP,         /* lookup, member */
    PA_OPERATION_COUNT
};

struct operation_info {
    uint16_t attribute;
    uint8_t method;
    const struct record *request, *reply; /* the first may be NULL */
};

extern const struct operation_info operations[PA_OPERATION_COUNT];

/* Room for any request. */
union pa_request {
    struct pa_image image;
    struct pa_name name;
    struct pa_filter filter;
    struct pa_counters counters;
    struct pa_clear clear;
    struct pa_config config;
    struct pa_move move;
    struct pa_image_info image_info;
    struct pa_focus_request focus;
    struct pa_lookup lookup;
};
