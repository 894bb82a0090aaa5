/* What the agent can do, and how it is set up. */
#include "fe/answer.h"

#include <sys/resource.h>

#define PROTOCOL_VERSION 0x80
#define RESPONSE_TIME 18 /* 4.096 microseconds times two to this: a second */

bool answer_class_info(struct inquiry *inquiry)
{
    static const struct pa_class_info info = {
        .base_version = PROTOCOL_VERSION,
        .class_version = PROTOCOL_VERSION,
        .capabilities = PA_HAS_TIME_QUERIES | PA_HAS_MORE_SELECTS | PA_HAS_TOPOLOGY | PA_HAS_VF_SELECTS |
                        PA_HAS_LISTS_BY_IMAGE,
        .response_time = RESPONSE_TIME,
        .extension_mark = PA_EXTENSION_MARK,
    };

    reply_add(&inquiry->reply, &info);
    return true;
}

static bool may_use_sets(const struct caller *caller)
{
    return caller->identified && caller->local;
}

void use_lanes(const struct inquiry *inquiry)
{
    if (may_use_sets(inquiry->caller) && inquiry->subject.hold == NULL)
        monitor_use_set(inquiry->service->monitor, SET_VL);
}

/* Without the flag opapaquery never sends a vf select, so it is also set where one would turn the VLs on. */
static bool offers_lanes(const struct monitor_settings *settings, const struct caller *caller)
{
    return (settings->enabled & SET_BIT(SET_VL)) != 0 || settings->automatic_left[SET_VL] > 0 ||
           (settings->auto_enable > 0 && may_use_sets(caller));
}

static uint64_t peak_memory(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * 1024;
}

static void widen(uint64_t *to, const uint32_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

bool answer_config(struct inquiry *inquiry)
{
    const struct config *config = inquiry->snapshot.config;
    const struct monitor_settings settings = monitor_settings(inquiry->service->monitor);
    struct pa_config record = {
        .interval = (uint64_t)settings.interval,
        .max_clients = MAX_CLIENTS,
        .images = config->total_images,
        .max_holds = config->max_holds,
        .lease = (uint64_t)config->lease,
        .flags = (offers_lanes(&settings, inquiry->caller) ? PA_READS_VLS : 0U) |
                 (config->read_adapters ? PA_READS_HFIS : 0U),
        .memory = peak_memory(),
        .attempts = config->max_attempts,
        .timeout = (uint64_t)(config->response_ms * USEC_PER_MSEC),
        .min_timeout = (uint64_t)(config->min_response_ms * USEC_PER_MSEC),
        .window = config->window,
        .device_window = config->device_window,
        .error_clear = config->error_clear,
    };

    widen(record.congestion, config->scoring.congestion, CONGESTION_WEIGHT_COUNT);
    widen(record.thresholds, config->scoring.thresholds, CATEGORY_COUNT);
    widen(record.integrity, config->scoring.integrity, INTEGRITY_WEIGHT_COUNT);
    reply_add(&inquiry->reply, &record);
    return true;
}
