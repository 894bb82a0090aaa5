#include "fe/paquery/readings.h"

#include "fe/paquery/places.h"

static counter_mask counters_carried(const struct query *query)
{
    const bool of_vf = query->operation == PA_VF_COUNTERS;
    counter_mask mask = 0;

    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (of_vf ? counters[i].vl_select != 0 : query->client->extended || counters[i].port_select != 0)
            mask |= COUNTER_BIT(i);
    return mask;
}

uint64_t reading_flags(const struct options *options)
{
    return options->given['U'] ? PA_USER_COUNTERS : 0;
}

bool reading_take(const struct query *query, struct pa_image image, uint64_t flags,
                  struct pa_counters *reading, GError **error)
{
    struct pa_place place;

    if (!place_find(query, PLACE_PORT, image, &place, error))
        return false;
    *reading = (struct pa_counters){.lid = place.lid, .port = place.port, .flags = flags, .image = image};
    g_strlcpy(reading->vf, query->options->vf, sizeof reading->vf);
    if (!client_ask_one(query->client, query->operation, reading, reading, error))
        return false;
    if (!query->client->extended)
        reading->known = EVERY_COUNTER;
    reading->known &= counters_carried(query);
    return true;
}

counter_mask reading_subtract(struct pa_counters *later, const struct pa_counters *earlier)
{
    counter_mask fallen = 0;

    later->known &= earlier->known;
    for (counter_mask rest = later->known; rest != 0;) {
        const enum counter counter = counter_take(&rest);

        if (later->counts[counter] < earlier->counts[counter])
            fallen |= COUNTER_BIT(counter);
        later->counts[counter] -= earlier->counts[counter];
    }
    later->known &= ~fallen;
    later->saturated |= earlier->saturated;
    later->duration = later->read_at > earlier->read_at ? later->read_at - earlier->read_at : 0;
    return fallen;
}

void put_reading_port(const struct query *query, const struct pa_counters *reading)
{
    put_text(query->sheet, "name", reading->name);
    put_whole(query->sheet, "lid", UNIT_NONE, reading->lid);
    put_whole(query->sheet, "port", UNIT_NONE, reading->port);
    put_nonzero(query->sheet, "capacity", UNIT_CAPACITY, reading->capacity);
    if (query->operation == PA_VF_COUNTERS) {
        put_text(query->sheet, "vf", reading->vf);
        put_whole(query->sheet, "shared_vl", UNIT_FLAG, reading->flags & PA_SHARED_VL);
    }
}

static bool is_known(const struct pa_counters *reading, enum counter counter)
{
    return (reading->known & COUNTER_BIT(counter)) != 0;
}

void put_counts(const struct query *query, const struct pa_counters *reading, enum unit unit)
{
    for (counter_mask rest = counters_carried(query); rest != 0;) {
        const enum counter counter = counter_take(&rest);

        put_if(query->sheet, is_known(reading, counter), counters[counter].name,
               counters[counter].kind == KIND_BYTES ? UNIT_BYTES : unit, reading->counts[counter]);
    }
}

static double rate_of(const struct pa_counters *reading, enum counter counter)
{
    if (!is_known(reading, counter) || reading->duration == 0)
        return NAN;
    return (double)reading->counts[counter] / usec_to_seconds((usec_t)reading->duration);
}

void put_rates(struct sheet *sheet, const struct pa_counters *reading)
{
    put_nonzero(sheet, "duration", UNIT_DURATION, reading->duration);
    put_real(sheet, "xmit_byte_rate", UNIT_BYTE_RATE, rate_of(reading, XMIT_BYTES));
    put_real(sheet, "rcv_byte_rate", UNIT_BYTE_RATE, rate_of(reading, RCV_BYTES));
    put_real(sheet, "xmit_pkt_rate", UNIT_PACKET_RATE, rate_of(reading, XMIT_PKTS));
    put_real(sheet, "rcv_pkt_rate", UNIT_PACKET_RATE, rate_of(reading, RCV_PKTS));
    put_real(sheet, "xmit_utilization", UNIT_PERCENT,
             reading->capacity != 0 ? 100 * rate_of(reading, XMIT_BYTES) / (double)reading->capacity : NAN);
}

void put_counter_names(struct sheet *sheet, const char *name, counter_mask mask)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (mask &= EVERY_COUNTER; mask != 0;)
        g_string_append_printf(text, "%s%s", text->len > 0 ? "," : "", counters[counter_take(&mask)].name);
    put_text(sheet, name, text->str);
}
