#include "net/network.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <string.h>

enum { BITS = 128, MAPPED_BITS = 96, MAPPED_BYTES = MAPPED_BITS / 8 };

static const char *const special_ranges[] = {
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    /* Teredo and 6to4, which lead to IPv4 addresses, are among these. */
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
    /* Not in the registries: Azure's host agent. */
    "168.63.129.16",
};

static Network special[G_N_ELEMENTS(special_ranges)];
static Network global_unicast, nat64;

static void
map_ipv4(const void *address, Network *network)
{
    network->address = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
    memcpy(&network->address.s6_addr[MAPPED_BYTES], address, sizeof(struct in_addr));
}

/* Takes the number after `mark` off the end of `text`. */
static bool
take_number(char *mark, guint64 least, guint64 most, int *number)
{
    guint64 value = 0;
    if (!mark)
        return true;
    *mark = '\0';
    bool is_valid = g_ascii_string_to_unsigned(mark + 1, 10, least, most, &value, NULL);
    *number = (int)value;
    return is_valid;
}

static bool
parse(char *text, Network *network)
{
    bool is_ipv6 = strchr(text, ':') != strrchr(text, ':');
    bool is_bracketed = *text == '[';
    char *bracket = is_bracketed ? strstr(text++, "]:") : NULL;
    if (is_bracketed && !bracket)
        return false;
    if (bracket)
        *bracket = '\0';
    int most = is_ipv6 ? BITS : BITS - MAPPED_BITS;
    *network = (Network){ .bits = most };
    struct in_addr ipv4;
    if (!take_number(bracket   ? bracket + 1
                     : is_ipv6 ? NULL
                               : strchr(text, ':'),
                     1, G_MAXUINT16, &network->port)
        || !take_number(strchr(text, '/'), 0, most, &network->bits)
        || inet_pton(is_ipv6 ? AF_INET6 : AF_INET, text,
                     is_ipv6 ? (void *)&network->address : &ipv4)
               != 1)
        return false;
    if (!is_ipv6)
        map_ipv4(&ipv4, network);
    network->bits += BITS - most;
    return true;
}

bool
network_parse(const char *text, Network *network, GError **error)
{
    g_autofree char *copy = g_strdup(text);
    return parse(copy, network)
           || fail(error, ERROR_INVALID,
                   "\"%s\" is not an address or a range, such as 10.1.2.3:5432 or 10.1.0.0/16",
                   text);
}

bool
network_of_socket(const struct sockaddr *address, Network *network)
{
    *network = (Network){ .bits = BITS };
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
        map_ipv4(&ipv4->sin_addr, network);
        network->port = ntohs(ipv4->sin_port);
    } else if (address->sa_family == AF_INET6) {
        const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
        network->address = ipv6->sin6_addr;
        network->port = ntohs(ipv6->sin6_port);
    }
    return address->sa_family == AF_INET || address->sa_family == AF_INET6;
}

bool
network_holds(const Network *network, const Network *one)
{
    const uint8_t *own = network->address.s6_addr;
    const uint8_t *other = one->address.s6_addr;
    int whole = network->bits / 8;
    int rest = network->bits % 8;
    return (!network->port || network->port == one->port) && memcmp(own, other, whole) == 0
           && (rest == 0 || (own[whole] ^ other[whole]) >> (8 - rest) == 0);
}

static void
read_ranges(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++)
        network_parse(special_ranges[i], &special[i], NULL);
    network_parse("2000::/3", &global_unicast, NULL);
    network_parse("64:ff9b::/96", &nat64, NULL);
}

bool
network_is_public(const Network *one)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_ranges);
    Network meant = *one;
    if (network_holds(&nat64, one))
        map_ipv4(&one->address.s6_addr[MAPPED_BYTES], &meant);
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++) {
        if (network_holds(&special[i], &meant))
            return false;
    }
    return IN6_IS_ADDR_V4MAPPED(&meant.address) || network_holds(&global_unicast, &meant);
}
