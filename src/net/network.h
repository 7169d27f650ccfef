/* Ranges of addresses, and which addresses are the internet's. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>

/* IPv4 is held as IPv6 maps it. */
typedef struct {
    struct in6_addr address;
    int bits;
    int port; /* 0 for any */
} Network;

/* Reads 10.1.2.3, 10.1.0.0/16 or fd00::/8; a port may follow, as in 10.1.2.3:5432 and [fd00::1]:80.
 */
bool network_parse(const char *text, Network *network, GError **error);

/* One address and port. False for what is neither IPv4 nor IPv6. */
bool network_of_socket(const struct sockaddr *address, Network *network);

bool network_holds(const Network *network, const Network *one);

/* False for loopback, private, link-local and the other ranges of IANA's special-purpose
 * registries, and for an IPv6 address that carries such an IPv4 one. */
bool network_is_public(const Network *one);
