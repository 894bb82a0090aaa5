/* InformInfo: subscriptions, and the Reports that they bring. */
#include "sm/sa_records.h"

#include <infiniband/mad.h>

#define INFORM_INFO_SIZE 40
#define SUBSCRIPTION_RECORD_SIZE 64
#define NOTICE_SIZE 64 /* as in a trap; a Report adds the issuer's GID */
#define NOTICE_SUBJECT_GID 16
#define NOTICE_SUBNET_MANAGEMENT 3
#define PRODUCER_CLASS_MANAGER 4
#define FIRST_SECURITY_TRAP 256
#define LAST_SECURITY_TRAP 259
#define ANY 0xffff
#define ANY_PRODUCER 0xffffff

enum inform_component {
    INFORM_GID,
    INFORM_FIRST_LID,
    INFORM_LAST_LID,
    INFORM_RESERVED,
    INFORM_GENERIC,
    INFORM_SUBSCRIBE,
    INFORM_TYPE,
    INFORM_NUMBER,
    INFORM_QP,
    INFORM_RESPONSE_TIME,
    INFORM_PRODUCER
};

enum subscription_component {
    SUBSCRIBER_GID,
    SUBSCRIBER_ENUM,
    SUBSCRIBER_RESERVED,
    SUBSCRIBER_INFO
};

struct subscription {
    uint8_t info[INFORM_INFO_SIZE];
    uint64_t guid;
    struct mad_peer peer;
    uint16_t number; /* among its port's */
    bool trusted;
};

struct event {
    uint8_t notice[NOTICE_SIZE + GID_SIZE];
    const struct port *issuer;
    const struct port *subject; /* NULL for a group */
    uint16_t pkey;              /* of that group */
};

void sa_events_open(struct sa *sa)
{
    sa->subscriptions = g_array_new(FALSE, FALSE, sizeof(struct subscription));
}

static struct subscription *subscription_at(const struct sa *sa, guint index)
{
    return &g_array_index(sa->subscriptions, struct subscription, index);
}

static uint64_t term(const struct subscription *subscription, enum inform_component component)
{
    return sa_get(&sa_inform_info, subscription->info, component);
}

static void cancel(struct sa *sa, guint index)
{
    sa_refund(sa, subscription_at(sa, index)->guid, HOLDS_SUBSCRIPTIONS);
    g_array_remove_index_fast(sa->subscriptions, index);
}

void sa_events_drop(struct sa *sa, uint64_t guid)
{
    for (guint i = sa->subscriptions->len; i-- > 0;)
        if (subscription_at(sa, i)->guid == guid)
            cancel(sa, i);
}

/* Reports go to the QP that subscribed. Another QP of the port can unsubscribe it, by naming it. */
static bool is_meant(const struct sa_query *query, const struct subscription *subscription)
{
    const uint32_t qp = subscription->peer.address.qp;

    return sa_matches(query, subscription->info, UINT64_MAX) &&
           (qp == query->sender->address.qp ||
            (sa_wanted(query, INFORM_SUBSCRIBE) == 0 && qp == sa_wanted(query, INFORM_QP)));
}

static bool subscribe(const struct sa_query *query, uint64_t numbers_taken)
{
    struct subscription subscription = {.guid = query->asker->guid,
                                        .peer = *query->sender,
                                        .number = (uint16_t)__builtin_ctzll(~numbers_taken),
                                        .trusted = query->trusted};

    if (!sa_charge(query->sa, subscription.guid, HOLDS_SUBSCRIPTIONS))
        return false;
    sa_copy_given(query, subscription.info, UINT64_MAX);
    sa_put(&sa_inform_info, subscription.info, INFORM_QP, query->sender->address.qp);
    g_array_append_val(query->sa->subscriptions, subscription);
    return true;
}

static uint16_t set_subscription(struct sa_query *query)
{
    struct sa *sa = query->sa;
    const uint64_t subscribes = sa_wanted(query, INFORM_SUBSCRIBE);
    uint64_t numbers_taken = 0;
    bool existed = false;

    if (subscribes > 1 || sa_wanted(query, INFORM_GENERIC) > 1)
        return SA_STATUS(REQ_INVALID);
    query->mask = UINT64_MAX; /* InformInfo is no record, and always counts whole */
    for (guint i = sa->subscriptions->len; i-- > 0;) {
        const struct subscription *subscription = subscription_at(sa, i);

        if (subscription->guid != query->asker->guid)
            continue;
        if (is_meant(query, subscription)) {
            existed = true;
            cancel(sa, i);
        } else {
            numbers_taken |= UINT64_C(1) << subscription->number;
        }
    }
    if (subscribes == 0 && !existed)
        return SA_STATUS(REQ_INVALID);
    if (subscribes == 1 && !subscribe(query, numbers_taken))
        return SA_STATUS(NO_RESOURCES);
    sa_append(query, query->wanted);
    return 0;
}

static uint16_t list_subscriptions(struct sa_query *query)
{
    for (guint i = 0; i < query->sa->subscriptions->len; i++) {
        const struct subscription *subscription = subscription_at(query->sa, i);
        uint8_t record[SUBSCRIPTION_RECORD_SIZE] = {0};

        if (!query->trusted && subscription->guid != query->asker->guid)
            continue;
        sa_write_gid(query->sa, subscription->guid, record);
        sa_put(&sa_subscriptions, record, SUBSCRIBER_ENUM, subscription->number);
        memcpy(record + sa_offset(&sa_subscriptions, SUBSCRIBER_INFO), subscription->info, INFORM_INFO_SIZE);
        sa_offer(query, record);
    }
    return 0;
}

static bool covers(const struct subscription *subscription, const struct port *port)
{
    const uint64_t guid = sa_gid_guid(subscription->info);
    const uint64_t first = term(subscription, INFORM_FIRST_LID);

    if (port == NULL)
        return false;
    if (guid != 0)
        return guid == port->guid;
    return first == ANY ||
           (port->info.lid >= first && port->info.lid <= MAX(first, term(subscription, INFORM_LAST_LID)));
}

static bool accepts(uint64_t wanted, uint64_t wildcard, uint32_t actual)
{
    return wanted == wildcard || wanted == actual;
}

static bool wants(const struct subscription *subscription, struct event *event)
{
    uint8_t *notice = event->notice;
    const uint32_t generic = mad_get_field(notice, 0, IB_NOTICE_IS_GENERIC_F);
    const uint32_t number = mad_get_field(notice, 0, IB_NOTICE_TRAP_NUMBER_F);
    const bool secret = generic != 0 && number >= FIRST_SECURITY_TRAP && number <= LAST_SECURITY_TRAP;

    return term(subscription, INFORM_GENERIC) == generic && (!secret || subscription->trusted) &&
           accepts(term(subscription, INFORM_NUMBER), ANY, number) &&
           accepts(term(subscription, INFORM_TYPE), ANY, mad_get_field(notice, 0, IB_NOTICE_TYPE_F)) &&
           accepts(term(subscription, INFORM_PRODUCER), ANY_PRODUCER,
                   mad_get_field(notice, 0, IB_NOTICE_PRODUCER_F)) &&
           (covers(subscription, event->issuer) || covers(subscription, event->subject));
}

static bool may_know(const struct port *subscriber, const struct event *event)
{
    struct sa_keys keys;

    sa_keys_of(subscriber, &keys);
    return event->subject != NULL ? sa_can_talk(subscriber, &keys, event->subject)
                                  : sa_find_key(&keys, event->pkey) != 0;
}

static void report(struct sa *sa, struct event *event)
{
    struct umad_sa_packet packet = {.mad_hdr = {.base_version = UMAD_BASE_VERSION,
                                                .mgmt_class = UMAD_CLASS_SUBN_ADM,
                                                .class_version = UMAD_SA_CLASS_VERSION,
                                                .method = UMAD_METHOD_REPORT,
                                                .attr_id = htobe16(UMAD_ATTR_NOTICE)}};

    sa_write_gid(sa, event->issuer->guid, event->notice + NOTICE_SIZE);
    memcpy(packet.data, event->notice, sizeof event->notice);
    for (guint i = 0; i < sa->subscriptions->len; i++) {
        struct subscription *subscription = subscription_at(sa, i);
        const struct port *subscriber = wants(subscription, event) ? sa_port(sa, subscription->guid) : NULL;

        if (subscriber == NULL || !(subscription->trusted || may_know(subscriber, event)))
            continue;
        subscription->peer.address.lid = subscriber->record->lid;
        packet.mad_hdr.tid = htobe64(++sa->reports);
        engine_send(sa->sm->subnet->engine, &subscription->peer, &packet, sizeof packet, true);
    }
}

static void announce(struct sa *sa, enum sa_event number, struct event *event)
{
    event->issuer = sa->sm->subnet->local;
    if (event->issuer == NULL)
        return;
    mad_set_field(event->notice, 0, IB_NOTICE_IS_GENERIC_F, 1);
    mad_set_field(event->notice, 0, IB_NOTICE_TYPE_F, NOTICE_SUBNET_MANAGEMENT);
    mad_set_field(event->notice, 0, IB_NOTICE_PRODUCER_F, PRODUCER_CLASS_MANAGER);
    mad_set_field(event->notice, 0, IB_NOTICE_TRAP_NUMBER_F, number);
    mad_set_field(event->notice, 0, IB_NOTICE_ISSUER_LID_F, event->issuer->info.lid);
    report(sa, event);
}

void sa_announce_port(struct sa *sa, enum sa_event number, const struct port *holder)
{
    struct event event = {.subject = holder};

    sa_write_gid(sa, holder->guid, event.notice + NOTICE_SUBJECT_GID);
    announce(sa, number, &event);
}

void sa_announce_group(struct sa *sa, enum sa_event number, const uint8_t *mgid, uint16_t pkey)
{
    struct event event = {.pkey = pkey};

    memcpy(event.notice + NOTICE_SUBJECT_GID, mgid, GID_SIZE);
    announce(sa, number, &event);
}

void sa_forward_notice(struct sa *sa, const uint8_t *notice, const struct port *issuer)
{
    struct event event = {.issuer = issuer, .subject = issuer};

    memcpy(event.notice, notice, NOTICE_SIZE);
    report(sa, &event);
}

const struct sa_type sa_inform_info = {
    .attribute = UMAD_ATTR_INFORM_INFO,
    .size = INFORM_INFO_SIZE,
    .starts = {0, 128, 144, 160, 176, 184, 192, 208, 224, 248, 264, 288},
    .rules = {[INFORM_RESERVED] = RULE_IGNORED,
              [INFORM_SUBSCRIBE] = RULE_IGNORED,
              [INFORM_QP] = RULE_IGNORED,
              [INFORM_RESPONSE_TIME] = RULE_IGNORED},
    .set = set_subscription,
};

const struct sa_type sa_subscriptions = {
    .attribute = UMAD_SA_ATTR_INFORM_INFO_REC,
    .size = SUBSCRIPTION_RECORD_SIZE,
    .starts = {0, 128, 144, 192, 320, 336, 352, 368, 376, 384, 400, 416, 440, 443, 448, 456, 480},
    .list = list_subscriptions,
};
