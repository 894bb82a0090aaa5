/* Network addresses. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* `address` is a struct sockaddr_in or sockaddr_in6. */
static inline bool address_is_loopback(const void *address)
{
    const struct sockaddr_in *four = address;
    const struct sockaddr_in6 *six = address;

    if (four->sin_family == AF_INET)
        return ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&six->sin6_addr) ||
           (IN6_IS_ADDR_V4MAPPED(&six->sin6_addr) && six->sin6_addr.s6_addr[12] == IN_LOOPBACKNET);
}
