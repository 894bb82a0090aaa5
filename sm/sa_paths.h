/* The components of a PathRecord. */
#pragma once

#include "sm/sa_records.h"

#define PATH_RECORD_SIZE 64

enum path_component {
    PATH_SERVICE_HIGH,
    PATH_SERVICE_LOW,
    PATH_DGID,
    PATH_SGID,
    PATH_DLID,
    PATH_SLID,
    PATH_RAW,
    PATH_RESERVED,
    PATH_FLOW_LABEL,
    PATH_HOP_LIMIT,
    PATH_TRAFFIC_CLASS,
    PATH_REVERSIBLE,
    PATH_COUNT,
    PATH_PKEY,
    PATH_QOS_CLASS,
    PATH_SL,
    PATH_MTU_SELECTOR,
    PATH_MTU,
    PATH_RATE_SELECTOR,
    PATH_RATE,
    PATH_LIFE_SELECTOR,
    PATH_LIFE
};

extern const struct sa_type sa_paths, sa_multipaths;
