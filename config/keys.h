/* M_Keys. They never appear in a message. */
#pragma once

#include "config/config.h"

/* Trying keys on an unknown port makes it report violations, so it is done only among a few. */
#define MAX_KEYS_TO_TRY 16

uint64_t keys_of_port(const struct config *config, uint64_t port_guid);

/* The key of whatever the subnet manager last saw beyond that port. False if the files do not say. */
bool keys_beyond_port(const struct config *config, uint64_t port_guid, uint8_t number, uint64_t *key);
