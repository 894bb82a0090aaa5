/*
 * One command being run, and the readers of its words. A reader that fails records the first error and
 * returns something harmless, so a command reads all its words and then checks once, before it acts.
 */
#pragma once

#include "sim/core/counters.h"
#include "sim/core/traffic.h"

struct sim_call {
    struct sim_fabric *fabric;
    const char *verb;
    char **words; /* the plain ones after the verb; NULL past the last */
    unsigned count;
    char **options; /* those like key=value */
    GString *answer;
    GError *error;
};

/* A list of these ends with a NULL verb. */
struct sim_command {
    const char *verb;
    void (*run)(struct sim_call *call);
    unsigned least, most; /* plain words */
    const char *usage;    /* it takes the options that this shows as "[key=" or " key=" */
    enum {
        OPTIONS_AS_SHOWN,
        OPTIONS_ANY,
        OPTIONS_ARE_WORDS
    } options;
};

#define MANY UINT_MAX

extern const struct sim_command sim_build_commands[], sim_device_commands[], sim_host_commands[],
    sim_traffic_commands[], sim_fault_commands[], sim_question_commands[];

/* Always returns false. */
bool sim_refuse(struct sim_call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Where a callee may put an error: NULL if there is one already. */
GError **sim_error(struct sim_call *call);

const char *sim_option(const struct sim_call *call, const char *key, const char *otherwise);

uint64_t sim_read_number(struct sim_call *call, const char *word, uint64_t least, uint64_t most);
double sim_read_amount(struct sim_call *call, const char *word);
double sim_read_share(struct sim_call *call, const char *word);
usec_t sim_read_time(struct sim_call *call, const char *word);
struct sim_rate sim_read_rate(struct sim_call *call, const char *word);
enum sim_counter sim_read_counter(struct sim_call *call, const char *word);

/* A bit for each counter that the words from `first` on name; all if there are none. */
uint64_t sim_read_counters(struct sim_call *call, unsigned first);

/* The option vl=. */
unsigned sim_read_vl(struct sim_call *call, unsigned otherwise);

/* The word's position in "one|two|three". */
unsigned sim_read_choice(struct sim_call *call, const char *word, const char *choices);

/* NULL on failure. A switch alone is its port 0. */
struct sim_node *sim_read_node(struct sim_call *call, const char *word);
struct sim_port *sim_read_port(struct sim_call *call, const char *word);
bool sim_names_a_port(struct sim_call *call, const char *word);

/* New arrays, which are empty if the call has failed: so read these last. */
GPtrArray *sim_read_nodes(struct sim_call *call, const char *word);
GPtrArray *sim_read_ports(struct sim_call *call, const char *word);

/* One end of each cable. */
GPtrArray *sim_read_links(struct sim_call *call, const char *word);

/* Applies the options as device settings; with no node, only checks them. */
void sim_apply_settings(struct sim_call *call, struct sim_node *node);

/* The nodes whose adapters the default host has. */
bool sim_is_on_default_host(const struct sim_fabric *fabric, const struct sim_node *node);
