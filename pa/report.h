/*
 * An interval with its answers: what the live metrics show, and what a hold keeps. It is
 * reference-counted, and safe for any thread. Its summary may be computed after it is shared.
 */
#pragma once

#include "pa/query.h"
#include "pa/summary.h"

struct report;

const struct report *report_new(const struct interval *interval, const struct config *config);
const struct report *report_ref(const struct report *report);
void report_unref(const struct report *report);

const struct interval *report_interval(const struct report *report);
const struct config *report_config(const struct report *report);

/* Computes the summary; call it once. It shares the groups of `similar`, which may be NULL, if they fit. */
void report_summarize(const struct report *report, const struct report *similar);

/* NULL if it is not ready within `patience`. */
const struct summary *report_summary(const struct report *report, usec_t patience);

/*
 * The query's list, computed on first use. NULL if the report has no such group. Needs the summary.
 * The list lasts until the next call, so only one thread at a time may use this.
 */
const struct focus *report_answer(const struct report *report, const struct query *query);
