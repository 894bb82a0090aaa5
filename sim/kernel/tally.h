/* How many packets of each kind each client has sent. */
#pragma once

#include <glib.h>
#include <infiniband/umad_types.h>

struct tally;
struct client_tally;

struct tally *tally_new(void);
void tally_free(struct tally *tally);

/* Lasts as long as the tally. */
struct client_tally *tally_client(struct tally *tally, const char *name);
void tally_count(struct client_tally *client, const struct umad_hdr *header);

void tally_print(const struct tally *tally, GString *answer);
void tally_reset(struct tally *tally);
