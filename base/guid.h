/* GUIDs as keys. */
#pragma once

#include <stdint.h>

/* For GLib's tables. Its own hash for 64 bits drops the upper half. */
static inline unsigned guid_hash(const void *guid)
{
    return (unsigned)((*(const uint64_t *)guid * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}
