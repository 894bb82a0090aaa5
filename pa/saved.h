/* Holds and queries as the history keeps them. */
#pragma once

#include "pa/holdings.h"

struct user_state *saved_state_of(const struct holdings *holdings, const struct baselines *baselines);

/*
 * Makes a holding, whose report or query the caller must release. A hold's report has no images yet.
 * False, with a warning, if `on_disk` (of struct kept_image) lacks them.
 */
bool saved_holding(const struct stored_holding *stored, const GArray *on_disk, const struct config *config,
                   struct holding *holding);
