/* What the service's answers share: one request being answered, and the image that it names. */
#pragma once

#include "fe/service.h"
#include "pa/recent.h"
#include "sm/names.h"

struct service {
    struct admin *admin;
    struct monitor *monitor;
    struct recent *recent;
    GMutex names_lock;
    struct name_index *names; /* of the topology that was last searched */
};

/* The image that a request names. */
struct subject {
    struct pa_image id; /* as replies give it */
    const struct report *report;
    const struct holding *hold; /* if it was named by a hold's id */
    struct interval interval;
    const struct topology *topology;
    const struct summary *summary; /* after open_summary() */
};

struct inquiry {
    struct service *service;
    const struct caller *caller;
    union pa_request request;
    bool extended;
    bool of_vf; /* the request's name is a virtual fabric's, not a group's */
    struct snapshot snapshot;
    struct subject subject;
    struct reply reply;
    enum pa_status status;
    char *reason;
};

/* Each sets the status and its reason, and returns false. `missing` is the status for ERROR_NOT_FOUND. */
bool refuse(struct inquiry *inquiry, enum pa_status status, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool refuse_for(struct inquiry *inquiry, const GError *error, enum pa_status missing);

/* Each fills in the subject, once for a request, or refuses. The first spares the work of a summary. */
bool open_image(struct inquiry *inquiry, const struct pa_image *image);
bool open_summary(struct inquiry *inquiry, const struct pa_image *image);

/* open_summary(), and then the group's or virtual fabric's number among the summary's groups, or -1. */
int open_group(struct inquiry *inquiry, const struct pa_image *image, const char *name);

/* Turns the vl set on for a while, if this caller may. */
void use_lanes(const struct inquiry *inquiry);

struct pa_place place_of(const struct topology *topology, uint32_t port);
enum pa_end_status end_status(const struct port_summary *port);

/* Each adds its records to the reply, or refuses. */
typedef bool answerer(struct inquiry *inquiry);

answerer answer_class_info, answer_config, answer_image_info, answer_lookup;
answerer answer_freeze, answer_release, answer_renew, answer_move;
answerer answer_names, answer_group_info, answer_members, answer_nodes, answer_links;
answerer answer_counters, answer_clear, answer_clear_all;
answerer answer_focus, answer_tests;
