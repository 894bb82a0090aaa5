/*
 * Programs open the issm device themselves, so this file stands in for libc's open() as well.
 * No file can be made under /dev/null, so these paths never name a real one.
 */
#undef _FORTIFY_SOURCE /* it would define open() in the header */

#include "sim/umad/adapters.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#define ISSM_PREFIX "/dev/null/issm/"

int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max)
{
    struct sim_local_port port;

    if (!choose_port(ca_name, portnum, &port))
        return -ENODEV;
    snprintf(path, (size_t)max, ISSM_PREFIX "%d/%s", port.number, port.adapter);
    return 0;
}

static int open_issm(const char *name, int flags)
{
    struct sim_local_port port;
    char *end = NULL;
    const long number = strtol(name, &end, 10);

    if (*end != '/' || !choose_port(end + 1, (int)number, &port)) {
        errno = ENOENT;
        return -1;
    }
    if (!may_open(&port))
        return -1;

    const int descriptor = transport_open_issm(&port, flags);
    if (descriptor >= 0)
        return descriptor;
    errno = -descriptor;
    return -1;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
int open(const char *path, int flags, ...)
{
    mode_t mode = 0;

    if (strncmp(path, ISSM_PREFIX, strlen(ISSM_PREFIX)) == 0)
        return open_issm(path + strlen(ISSM_PREFIX), flags);
    if ((flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE) {
        va_list arguments;

        va_start(arguments, flags);
        mode = va_arg(arguments, mode_t);
        va_end(arguments);
    }
    return openat(AT_FDCWD, path, flags | O_LARGEFILE, mode);
}

/* What a call of open() becomes under various compiler flags. */
#define ALSO_OPEN(symbol) __asm__(symbol) __attribute__((alias("open"), nonnull(1)))
int open_large(const char *path, int flags, ...) ALSO_OPEN("open64");
int open_checked(const char *path, int flags, ...) ALSO_OPEN("__open_2");
int open_large_checked(const char *path, int flags, ...) ALSO_OPEN("__open64_2");
