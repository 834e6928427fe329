/* Headers and CRCs, against datagrams that Linux's Soft-RoCE sent. */
#include <arpa/inet.h>
#include <libdeflate.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "check.h"
#include "link/roce/crc_copy.h"
#include "link/roce/headers.h"
#include "link/roce/icrc.h"

#define LONGEST 64

static const struct sample {
    const char *source;
    const char *destination;
    uint16_t udp_port;
    uint16_t ip_id;
    uint8_t op;
    const char *hex;
} samples[] = {
    {"::ffff:192.0.2.2", "::ffff:192.0.2.1", 49513, 0xddd2, PACKET_READ,
     "0c00ffff0000001380c1c970000055922344f000000004f4000009c464c4aed1"},
    {"::ffff:192.0.2.2", "::ffff:192.0.2.1", 49552, 0xe024, PACKET_FETCH_ADD,
     "1400ffff0000001480ef9c15000055bfc97870000000059b00000000000000010000000000000000e2549fe2"},
    {"::ffff:192.0.2.2", "::ffff:192.0.2.1", 49593, 0xe1bb, PACKET_COMPARE_SWAP,
     "1300ffff000000158080c85d000055d0158b0000000006c900000000000000000000000000000000d7ff2e04"},
    {"::ffff:192.0.2.1", "::ffff:192.0.2.2", 49552, 0x3042, PACKET_ATOMIC_RESPONSE,
     "1200ffff0000001400ef9c151f00000115a50853d515136cd72a2372"},
    {"::ffff:192.0.2.2", "::ffff:192.0.2.1", 51796, 0xe3de, PACKET_SEND,
     "0400ffff0000001780a938dc00005570f19b95f000000b600000004079e42c91"},
    {"fd00::1", "fd00::2", 49728, 0, PACKET_READ_REFUSAL,
     "1100ffff0000001800aa241e1f00000127485147"},
};

struct datagram {
    struct route route;
    uint32_t length;
    uint8_t bytes[LONGEST];
};

static struct datagram parse(const struct sample *sample)
{
    struct datagram datagram = {.route.udp_port = sample->udp_port};

    inet_pton(AF_INET6, sample->source, &datagram.route.source);
    inet_pton(AF_INET6, sample->destination, &datagram.route.destination);
    for (const char *hex = sample->hex; *hex; hex += 2)
        datagram.bytes[datagram.length++] = strtoul((char[]){hex[0], hex[1], 0}, nullptr, 16);
    return datagram;
}

#define for_each_sample(sample)                                                                    \
    for (const struct sample *(sample) = samples; (sample) < samples + ARRAY_SIZE(samples);        \
         (sample)++)

TEST(what_is_read_is_written_back_the_same)
{
    for_each_sample(sample)
    {
        struct datagram theirs = parse(sample);
        struct datagram ours = theirs;
        struct headers headers;
        uint32_t size = headers_read(&headers, theirs.bytes, theirs.length - ICRC_SIZE);

        assert_int_equal(headers.packet.op, sample->op);
        memset(ours.bytes, 0, size);
        memset(ours.bytes + ours.length - ICRC_SIZE, 0, ICRC_SIZE);
        assert_int_equal(headers_write(&headers, ours.bytes), size);
        icrc_write(&ours.route, sample->ip_id, ours.bytes, ours.length);
        assert_memory_equal(ours.bytes, theirs.bytes, theirs.length);
    }
}

TEST(a_crc_is_checked_without_the_ip_id_and_finds_any_wrong_bit)
{
    const uint32_t congestion_byte = 4;
    struct icrc_cache cache = {};

    for_each_sample(sample)
    {
        struct datagram datagram = parse(sample);

        assert_true(icrc_check(&cache, &datagram.route, 0, datagram.bytes, datagram.length));
        for (uint32_t bit = 0; bit < 8 * datagram.length; bit++) {
            datagram.bytes[bit / 8] ^= 1 << bit % 8;
            assert_int_equal(
                icrc_check(&cache, &datagram.route, 0, datagram.bytes, datagram.length),
                bit / 8 == congestion_byte);
            datagram.bytes[bit / 8] ^= 1 << bit % 8;
        }
    }
}

TEST(truncated_headers_are_malformed)
{
    for_each_sample(sample)
    {
        struct datagram datagram = parse(sample);
        struct headers headers;

        for (uint32_t size = headers_read(&headers, datagram.bytes, datagram.length - ICRC_SIZE);
             size--;)
            assert_int_equal(headers_read(&headers, datagram.bytes, size), 0);
    }
}

TEST(a_copy_has_the_crc_that_the_library_finds)
{
    uint8_t from[4096 + 8];

    for (size_t i = 0; i < sizeof(from); i++)
        from[i] = i * i >> 3;
    for (uint32_t length = 0; length <= 4096; length += 32) {
        const uint8_t *source = from + length % 7;
        uint8_t to[sizeof(from)] = {};

        assert_int_equal(crc_copy(length, to + length % 5, source, length),
                         libdeflate_crc32(length, source, length));
        assert_memory_equal(to + length % 5, source, length);
        assert_int_equal(to[length % 5 + length], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_read_is_written_back_the_same),
        cmocka_unit_test(a_crc_is_checked_without_the_ip_id_and_finds_any_wrong_bit),
        cmocka_unit_test(a_copy_has_the_crc_that_the_library_finds),
        cmocka_unit_test(truncated_headers_are_malformed),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
