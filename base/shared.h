/* Reference counts for immutable objects that threads share. Allocate them with g_atomic_rc_box_*(). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* For GLib's containers and reference counts, whose pointers are never const. */
static inline void *unconst(const void *pointer)
{
    const union {
        const void *constant;
        void *plain;
    } both = {.constant = pointer};

    return both.plain;
}

/* Defines TYPE_ref() and TYPE_unref(), which accept NULL. `clear` releases what the object owns. */
#define DEFINE_SHARED(type, clear)                                                                           \
    const struct type *type##_ref(const struct type *(type))                                                 \
    {                                                                                                        \
        return (type) != NULL ? (const struct type *)(g_atomic_rc_box_acquire)(unconst(type)) : NULL;        \
    }                                                                                                        \
    void type##_unref(const struct type *(type))                                                             \
    {                                                                                                        \
        if ((type) != NULL)                                                                                  \
            g_atomic_rc_box_release_full(unconst(type), clear);                                              \
    }
