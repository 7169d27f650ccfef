/* Classifies addresses as text; nothing here opens a socket. */

#include "expectation.h"
#include "net/network.h"

static Network
network(const char *text)
{
    Network result;
    assert_true(network_parse(text, &result, NULL));
    return result;
}

static void
assert_public(const char *addresses, bool expected)
{
    g_auto(GStrv) texts = g_strsplit(addresses, " ", 0);
    for (char **text = texts; *text; text++) {
        Network one = network(*text);
        if (network_is_public(&one) != expected)
            fail_msg("%s", *text);
    }
}

static void
special_ranges_are_private_up_to_their_edges(void **state G_GNUC_UNUSED)
{
    assert_public("0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.2 169.254.0.1 "
                  "172.16.0.0 172.31.255.255 192.0.0.8 192.168.1.1 198.19.255.255 224.0.0.1 "
                  "255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 "
                  "64:ff9b:1::1 2001::1 2001:db8::1 2002:a00:1:: fc00::1 fd12::1 fe80::1 ff02::1",
                  false);
    assert_public("9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 "
                  "223.255.255.255 ::ffff:11.0.0.0 64:ff9b::11.0.0.0 2001:200:: 2400::",
                  true);
}

static bool
holds(const char *range, const char *address)
{
    Network outer = network(range);
    Network inner = network(address);
    return network_holds(&outer, &inner);
}

static void
a_range_holds_its_addresses_on_its_port(void **state G_GNUC_UNUSED)
{
    assert_true(holds("10.1.0.0/17", "10.1.127.255:80"));
    assert_false(holds("10.1.0.0/17", "10.1.128.0:80"));
    assert_true(holds("10.1.0.0/16:80", "[::ffff:10.1.2.3]:80"));
    assert_false(holds("10.1.2.3:80", "10.1.2.3:81"));
    assert_true(holds("[fd00::/8]:443", "[fd01::1]:443"));
    assert_false(holds("0.0.0.0/0", "[::1]:80"));

    g_auto(GStrv) wrong = g_strsplit(
        "|localhost|10.1|010.0.0.1|10.0.0.0/33|10.0.0.0/|10.0.0.1:0|10.0.0.1:65536|[::1|[::1]|::/129",
        "|", 0);
    for (char **text = wrong; *text; text++)
        assert_false(network_parse(*text, &(Network){ 0 }, NULL));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(special_ranges_are_private_up_to_their_edges),
        cmocka_unit_test(a_range_holds_its_addresses_on_its_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
