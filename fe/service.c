#include "fe/answer.h"

enum right {
    ANYBODY,
    IDENTIFIED,
    ADMINISTRATOR
};

static const struct {
    answerer *answer;
    enum right right;
    bool of_vf;
} handlers[PA_OPERATION_COUNT] = {
    [PA_CLASS_INFO] = {.answer = answer_class_info},
    [PA_GROUP_NAMES] = {.answer = answer_names},
    [PA_GROUP_LIST] = {.answer = answer_names},
    [PA_GROUP_INFO] = {.answer = answer_group_info},
    [PA_GROUP_CONFIG] = {.answer = answer_members},
    [PA_GROUP_NODES] = {.answer = answer_nodes},
    [PA_GROUP_LINKS] = {.answer = answer_links},
    [PA_PORT_COUNTERS] = {.answer = answer_counters},
    [PA_CLEAR_PORT] = {.answer = answer_clear, .right = ADMINISTRATOR},
    [PA_CLEAR_ALL] = {.answer = answer_clear_all, .right = ADMINISTRATOR},
    [PA_CONFIG] = {.answer = answer_config},
    [PA_FREEZE] = {.answer = answer_freeze, .right = IDENTIFIED},
    [PA_RELEASE] = {.answer = answer_release, .right = IDENTIFIED},
    [PA_RENEW] = {.answer = answer_renew, .right = IDENTIFIED},
    [PA_MOVE] = {.answer = answer_move, .right = IDENTIFIED},
    [PA_IMAGE_INFO] = {.answer = answer_image_info},
    [PA_FOCUS] = {.answer = answer_focus},
    [PA_FOCUS_BY_TESTS] = {.answer = answer_tests},
    [PA_VF_NAMES] = {.answer = answer_names, .of_vf = true},
    [PA_VF_LIST] = {.answer = answer_names, .of_vf = true},
    [PA_VF_INFO] = {.answer = answer_group_info, .of_vf = true},
    [PA_VF_CONFIG] = {.answer = answer_members, .of_vf = true},
    [PA_VF_COUNTERS] = {.answer = answer_counters, .of_vf = true},
    [PA_CLEAR_VF] = {.answer = answer_clear, .right = ADMINISTRATOR, .of_vf = true},
    [PA_VF_FOCUS] = {.answer = answer_focus, .of_vf = true},
    [PA_LOOKUP] = {.answer = answer_lookup},
};

struct service *service_new(struct admin *admin, struct monitor *monitor)
{
    struct service *service = g_new(struct service, 1);

    *service =
        (struct service){.admin = admin, .monitor = monitor, .recent = recent_new(admin_history(admin))};
    g_mutex_init(&service->names_lock);
    return service;
}

void service_free(struct service *service)
{
    name_index_free(service->names);
    g_mutex_clear(&service->names_lock);
    recent_free(service->recent);
    g_free(service);
}

bool refuse(struct inquiry *inquiry, enum pa_status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    inquiry->reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    inquiry->status = status;
    return false;
}

bool refuse_for(struct inquiry *inquiry, const GError *error, enum pa_status missing)
{
    const enum pa_status statuses[] = {[ERROR_INVALID] = PA_BAD_PARAMETER, [ERROR_NOT_FOUND] = missing,
                                       [ERROR_PERMISSION] = PA_DENIED,     [ERROR_FULL] = PA_NO_RESOURCES,
                                       [ERROR_NOT_READY] = PA_UNAVAILABLE, [ERROR_SYSTEM] = PA_UNAVAILABLE};

    return refuse(inquiry, statuses[error->code], "%s", error->message);
}

static bool permit(struct inquiry *inquiry, enum right right)
{
    const struct caller *caller = inquiry->caller;

    if (right != ANYBODY && !caller->identified)
        return refuse(inquiry, PA_DENIED, "an anonymous caller may only read");
    return right != ADMINISTRATOR || caller->owner.is_administrator ||
           refuse(inquiry, PA_DENIED, "only an administrator may clear counters");
}

GByteArray *service_answer(struct service *service, const struct caller *caller,
                           const struct message *request)
{
    struct inquiry inquiry = {
        .service = service, .caller = caller, .extended = request->extended, .reply = reply_start(request)};

    inquiry.status = message_read_request(request, &inquiry.request);
    if (inquiry.status == PA_OK && permit(&inquiry, handlers[request->operation].right)) {
        inquiry.of_vf = handlers[request->operation].of_vf;
        inquiry.snapshot = admin_snapshot(service->admin);
        handlers[request->operation].answer(&inquiry);
        report_unref(inquiry.subject.report);
        snapshot_release(&inquiry.snapshot);
    }
    /* Omni-Path has no status for a denial, and its clients would call ours unknown. */
    if (inquiry.status == PA_DENIED && !request->extended)
        inquiry.status = PA_INVALID_REQUEST;
    g_autofree char *reason = inquiry.reason;

    return reply_finish(&inquiry.reply, inquiry.status, reason);
}
