/* ServiceRecord: what ports say they offer, for as long as their lease runs. */
#include "sm/sa_records.h"

#define SERVICE_RECORD_SIZE 176
#define FOREVER UINT32_MAX

enum service_component {
    SERVICE_ID,
    SERVICE_GID,
    SERVICE_PKEY,
    SERVICE_RESERVED,
    SERVICE_LEASE,
    SERVICE_KEY
};

#define NAMES_A_SERVICE (COMPONENT(SERVICE_ID) | COMPONENT(SERVICE_GID))

struct service {
    uint8_t record[SERVICE_RECORD_SIZE];
    uint64_t provider;
    usec_t expiry;
};

void sa_services_open(struct sa *sa)
{
    sa->services = g_array_new(FALSE, FALSE, sizeof(struct service));
}

static struct service *service_at(const struct sa *sa, guint index)
{
    return &g_array_index(sa->services, struct service, index);
}

static void withdraw(struct sa *sa, guint index)
{
    sa_refund(sa, service_at(sa, index)->provider, HOLDS_SERVICES);
    g_array_remove_index_fast(sa->services, index);
}

void sa_services_drop(struct sa *sa, uint64_t guid)
{
    for (guint i = sa->services->len; i-- > 0;)
        if (service_at(sa, i)->provider == guid)
            withdraw(sa, i);
}

/* Leases run down only when somebody looks. */
static void age(struct sa *sa)
{
    const usec_t now = sm_now(sa->sm);

    for (guint i = sa->services->len; i-- > 0;) {
        struct service *service = service_at(sa, i);

        if (service->expiry <= now)
            withdraw(sa, i);
        else if (service->expiry != INT64_MAX)
            sa_put(&sa_services, service->record, SERVICE_LEASE,
                   (uint64_t)((service->expiry - now + USEC_PER_SEC - 1) / USEC_PER_SEC));
    }
}

/* A P_Key of 0 names no partition. */
static bool is_visible(const struct sa_query *query, const struct service *service)
{
    const uint64_t pkey = sa_get(&sa_services, service->record, SERVICE_PKEY);
    const struct port *provider = sa_port(query->sa, service->provider);

    return provider != NULL && sa_sees(query, provider) &&
           ((pkey & DEFAULT_PKEY) == 0 || sa_sees_partition(query, pkey));
}

static uint16_t list_services(struct sa_query *query)
{
    age(query->sa);
    for (guint i = 0; i < query->sa->services->len; i++) {
        const struct service *service = service_at(query->sa, i);

        if (sa_matches(query, service->record, UINT64_MAX) && is_visible(query, service))
            sa_append(query, service->record);
    }
    return 0;
}

/* A service is known by its ID, GID and P_Key, with which the record starts. */
static bool store(struct sa *sa, const struct service *service)
{
    for (guint i = 0; i < sa->services->len; i++) {
        if (memcmp(service_at(sa, i)->record, service->record, sa_offset(&sa_services, SERVICE_RESERVED)) ==
            0) {
            *service_at(sa, i) = *service;
            return true;
        }
    }
    if (!sa_charge(sa, service->provider, HOLDS_SERVICES))
        return false;
    g_array_append_vals(sa->services, service, 1);
    return true;
}

static uint16_t register_service(struct sa_query *query)
{
    const uint64_t lease = sa_given(query, SERVICE_LEASE) ? sa_wanted(query, SERVICE_LEASE) : FOREVER;
    struct service service = {
        .provider = sa_gid_guid(sa_wanted_bytes(query, SERVICE_GID)),
        .expiry = lease == FOREVER ? INT64_MAX : sm_now(query->sa->sm) + (usec_t)lease * USEC_PER_SEC,
    };

    if ((query->mask & NAMES_A_SERVICE) != NAMES_A_SERVICE)
        return SA_STATUS(INSUF_COMPS);
    if (service.provider != query->asker->guid && !query->trusted)
        return SA_STATUS(REQ_DENIED);
    sa_copy_given(query, service.record, ~COMPONENT(SERVICE_RESERVED));
    sa_put(&sa_services, service.record, SERVICE_LEASE, lease);
    if (!is_visible(query, &service))
        return SA_STATUS(REQ_INVALID);
    age(query->sa);
    if (!store(query->sa, &service))
        return SA_STATUS(NO_RESOURCES);
    sa_append(query, service.record);
    return 0;
}

static uint16_t delete_service(struct sa_query *query)
{
    guint found = 0;
    guint matches = 0;

    age(query->sa);
    for (guint i = 0; i < query->sa->services->len; i++) {
        const struct service *service = service_at(query->sa, i);

        if ((query->trusted || service->provider == query->asker->guid) &&
            sa_matches(query, service->record, UINT64_MAX)) {
            found = i;
            matches++;
        }
    }
    if (matches != 1)
        return matches == 0 ? SA_STATUS(NO_RECORDS) : SA_STATUS(TOO_MANY_RECORDS);
    sa_append(query, service_at(query->sa, found)->record);
    withdraw(query->sa, found);
    return 0;
}

const struct sa_type sa_services = {
    .attribute = UMAD_SA_ATTR_SERVICE_REC,
    .size = SERVICE_RECORD_SIZE,
    .starts = {0,    64,   192,  208,  224,  256,  384,  896,  904,  912,  920,  928,  936,
               944,  952,  960,  968,  976,  984,  992,  1000, 1008, 1016, 1024, 1040, 1056,
               1072, 1088, 1104, 1120, 1136, 1152, 1184, 1216, 1248, 1280, 1344, 1408},
    .rules = {[SERVICE_PKEY] = RULE_PKEY,
              [SERVICE_RESERVED] = RULE_IGNORED,
              [SERVICE_LEASE] = RULE_IGNORED,
              [SERVICE_KEY] = RULE_SECRET},
    .list = list_services,
    .set = register_service,
    .remove = delete_service,
};
