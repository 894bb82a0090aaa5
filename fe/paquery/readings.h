/* A port's counters in one image, and their growth between two. */
#pragma once

#include "fe/paquery/outputs.h"

/* Of the port that the options name. `known` is set whatever the server; `flags` are enum pa_counter_flag. */
bool reading_take(const struct query *query, struct pa_image image, uint64_t flags,
                  struct pa_counters *reading, GError **error);

/* Turns `later` into the growth since `earlier`. Returns the counters that fell, which have no value. */
counter_mask reading_subtract(struct pa_counters *later, const struct pa_counters *earlier);

/* Totals, or user counters. */
uint64_t reading_flags(const struct options *options);

void put_reading_port(const struct query *query, const struct pa_counters *reading);
/* Every counter that such a reply can hold. `unit` is for all but traffic. */
void put_counts(const struct query *query, const struct pa_counters *reading, enum unit unit);
/* Per second, and as a share of the link. Absent unless the reading has a duration. */
void put_rates(struct sheet *sheet, const struct pa_counters *reading);
void put_counter_names(struct sheet *sheet, const char *name, counter_mask mask);
