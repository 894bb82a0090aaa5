/* The rows of the metric table. Each metrics_*.c holds the rows of one family, and their getters. */
#pragma once

#include "base/shared.h"
#include "pmda/indoms.h"

#define DYNAMIC_PREFIX "frozen."

/* One value that is asked for. */
struct question {
    const struct view *view;
    uint32_t instance;
    enum indom_kind indom;
    unsigned variant;
    int argument;      /* the row's */
    pmAtomValue value; /* the answer */
    /* Room for strings that the getter composes. */
    char text[INSTANCE_NAME_SIZE];
    GString *list;
};

/* Returns false for "no value". Called only for instances that exist. */
typedef bool metric_getter(struct question *question);

struct shape {
    int type, semantics;
    pmUnits units;
};

/* A row with variants stands for several metrics: '*' in its name and texts is replaced by the variant's. */
struct variant {
    const char *name, *summary;
    const pmUnits *units; /* in place of the row's, if not NULL */
    const char *note;     /* added to the help, if not NULL */
    enum counter_set set; /* that a fetch turns on */
};

#define MAX_VARIANTS 64

/* Returns false if there is no variant with that index. */
typedef bool metric_variants(unsigned index, struct variant *variant);

struct metric_row {
    uint16_t item; /* part of the PMID, so it never changes; a variant adds its index */
    const char *name;
    struct shape shape;
    metric_getter *get;
    int argument;
    metric_variants *variants;
    const char *summary;
    const char *help; /* what the summary leaves out; may be NULL */
};

/* Part of a PMID's cluster. Only append. */
enum family_id {
    FAMILY_AGENT,
    FAMILY_TOPOLOGY,
    FAMILY_PORT,
    FAMILY_COUNTERS,
    FAMILY_NODE,
    FAMILY_GROUP,
    FAMILY_FOCUS,
    FAMILY_QUERY,
    FAMILY_QUERY_RANK,
    FAMILY_IMAGE,
    FAMILY_VL,
    FAMILY_CONFIG,
    FAMILY_CONTROL,
    FAMILY_HOLD,
    FAMILY_HISTORY,
    FAMILY_VF,
    FAMILY_VF_FOCUS,
    FAMILY_LANE_FOCUS,
    FAMILY_SM,
    FAMILY_MANAGER,
    FAMILY_STUCK,
    FAMILY_COUNT
};

struct family {
    enum indom_kind indom;
    const struct metric_row *rows;
    size_t row_count;
    bool needs_image; /* it has no values before the first */
    bool freezes;     /* each hold has a copy */
};

#define ROWS(table) .rows = (table), .row_count = G_N_ELEMENTS(table)

extern const struct family agent_family, topology_family, port_family, counter_family, node_family,
    group_family, focus_family, query_family, query_rank_family, image_family, vl_family, config_family,
    control_family, hold_family, history_family, vf_family, vf_focus_family, lane_focus_family, sm_family,
    manager_family, stuck_family;

metric_variants category_variants, select_variants, vf_select_variants, rate_variants;

#define UNITS_NONE PMDA_PMUNITS(0, 0, 0, 0, 0, 0)
#define UNITS_COUNT PMDA_PMUNITS(0, 0, 1, 0, 0, PM_COUNT_ONE)
#define UNITS_BYTES PMDA_PMUNITS(1, 0, 0, PM_SPACE_BYTE, 0, 0)
#define UNITS_USEC PMDA_PMUNITS(0, 1, 0, 0, PM_TIME_USEC, 0)
#define UNITS_SEC PMDA_PMUNITS(0, 1, 0, 0, PM_TIME_SEC, 0)
#define UNITS_BYTE_RATE PMDA_PMUNITS(1, -1, 0, PM_SPACE_BYTE, PM_TIME_SEC, 0)
#define UNITS_COUNT_RATE PMDA_PMUNITS(0, -1, 1, 0, PM_TIME_SEC, PM_COUNT_ONE)

/* clang-format off */
#define STRING {PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE}
#define U32(units) {PM_TYPE_U32, PM_SEM_INSTANT, UNITS_##units}
#define U64(units) {PM_TYPE_U64, PM_SEM_INSTANT, UNITS_##units}
#define REAL(units) {PM_TYPE_DOUBLE, PM_SEM_INSTANT, UNITS_##units}
#define COUNTER(units) {PM_TYPE_U64, PM_SEM_COUNTER, UNITS_##units}
/* clang-format on */

/* Getters end with one of these. Whole numbers of either width go through answer_number(). */
static inline bool answer_number(struct question *question, uint64_t number)
{
    question->value.ull = number;
    return true;
}

static inline bool answer_real(struct question *question, double real)
{
    question->value.d = real;
    return !isnan(real);
}

static inline bool answer_text(struct question *question, const char *text)
{
    question->value.cp = unconst(text);
    return true;
}

/* For facts where 0 means unknown. */
static inline bool answer_if_known(struct question *question, uint64_t number)
{
    return number != 0 && answer_number(question, number);
}

/* The index in groups->all of a group or virtual fabric, by the instance id in its own domain. */
uint32_t question_group(const struct question *question, uint32_t id);

/* Adds a word to question->list. */
void answer_append(struct question *question, const char *word);

/* The names of the groups that choose any of the ports. */
bool answer_groups(struct question *question, const uint32_t *ports, uint32_t count);
