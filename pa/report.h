/*
 * An interval with its answers: what the live metrics show, and what a hold keeps. It is
 * reference-counted, and safe for any thread. Its images may be loaded, and its summary computed, after it is
 * shared.
 */
#pragma once

#include "pa/lookup.h"
#include "pa/query.h"
#include "pa/summary.h"
#include "pm/history.h"

struct report;

const struct report *report_new(const struct extent *extent, const struct config *config);
const struct report *report_ref(const struct report *report);
void report_unref(const struct report *report);

/* Its images may be used only once they are loaded, as they are when there is a summary. */
const struct extent *report_extent(const struct report *report);
bool report_covers(const struct report *report, const struct extent *extent);
const struct config *report_config(const struct report *report);

/*
 * The first loads missing images, and the second also computes the summary. Each does its work once, and
 * later callers wait for it. They share what they can with `similar`, which may be NULL.
 */
bool report_load(const struct report *report, const struct report *similar, struct history *history);
void report_summarize(const struct report *report, const struct report *similar, struct history *history);

/* Whether an image could not be loaded, so that there will never be a summary. */
bool report_failed(const struct report *report);

/* NULL if it is not ready within `patience`. */
const struct summary *report_summary(const struct report *report, usec_t patience);

/*
 * The query's list, computed on first use. NULL if the report has no such group. Needs the summary.
 * The list lasts until the next call, so only one thread at a time may use this.
 */
const struct focus *report_answer(const struct report *report, const struct query *query);
