/* Named filters over a group's links. */
#pragma once

#include "pa/focus.h"

/* Immutable and reference-counted. */
struct query {
    char *group;
    char *text; /* the tests, as they were given */
    struct filter filter;
};

/* "[group=G] utilization>50 and integrity>0 or ...". The group defaults to All, and is not looked up. */
const struct query *query_parse(const char *text, GError **error);

/* In the form that query_parse() takes. The caller frees it. */
char *query_format(const struct query *query);

const struct query *query_ref(const struct query *query);
void query_unref(const struct query *query);
