#include "base/copy.h"
#include "check.h"
#include "link/link.h"
#include "link/local/copy_trial.h"
#include "link/local/shared.h"

#define LONGEST (4 * CACHE_LINE)
#define LAPS 2048

static enum copy_way way;

static void copy_in_order(uint8_t *to, const uint8_t *from, size_t length)
{
    copy_tail_last(to, from, length, way);
}

static void copy_lines(uint8_t *to, const uint8_t *from, size_t length)
{
    copy_long(to, from, length, way);
}

static void check_copies(void (*copy)(uint8_t *, const uint8_t *, size_t), size_t shortest)
{
    uint8_t from[LONGEST + CACHE_LINE];

    for (size_t i = 0; i < sizeof(from); i++)
        from[i] = 1 + i % 251;
    for (size_t length = shortest; length <= LONGEST; length++) {
        for (size_t offset = 0; offset < CACHE_LINE; offset++) {
            alignas(CACHE_LINE) uint8_t to[LONGEST + 3 * CACHE_LINE] = {};
            uint8_t expected[sizeof(to)] = {};
            const uint8_t *source = from + (length + 3 * offset) % CACHE_LINE;

            memcpy(expected + CACHE_LINE + offset, source, length);
            copy(to + CACHE_LINE + offset, source, length);
            assert_memory_equal(to, expected, sizeof(to));
        }
    }
}

TEST(each_copy_is_exact_at_any_length_and_alignment)
{
    check_copies(copy_bytes, 0);
    for (way = 0; way < COPY_WAYS; way++) {
        check_copies(copy_in_order, 0);
        check_copies(copy_lines, CACHE_LINE);
    }
}

TEST(a_long_copy_is_exact_at_any_distance_within_a_page)
{
    enum {
        PAGE = 4096,
        LENGTH = 2 * LONGEST_VECTOR_COPY + 5
    };
    alignas(PAGE) static uint8_t from[LENGTH];
    alignas(PAGE) static uint8_t to[LENGTH + 2 * CACHE_LINE];

    for (size_t i = 0; i < sizeof(from); i++)
        from[i] = 1 + i % 251;
    for (size_t distance = 0; distance < CACHE_LINE; distance++) {
        memset(to, 0, sizeof(to));
        copy_tail_last(to + distance, from, LENGTH, distance % COPY_WAYS);
        assert_memory_equal(to + distance, from, LENGTH);
        assert_int_equal(to[distance + LENGTH], 0);
    }
}

TEST(the_kernels_last_copy_is_within_a_line)
{
    for (size_t start = 0; start < CACHE_LINE; start++) {
        assert_int_equal(kernel_copy_tail(start, 0), 0);
        for (size_t length = 1, end = start + 1; length <= LONGEST; length++, end++) {
            size_t tail = kernel_copy_tail(start, length);

            assert_in_range(tail, 1, length);
            assert_int_equal((end - tail) / CACHE_LINE, (end - 1) / CACHE_LINE);
#ifndef __x86_64__
            assert_int_equal(tail, next_power_of_two(tail));
            assert_int_equal(end % tail, 0);
#endif
        }
    }
}

/* Which way wins depends on the clock. */
TEST(a_trial_of_the_other_ways_recurs_and_is_brief)
{
    const uint32_t length = LONG_PAYLOAD + 1;
    struct copy_trial trial = {};
    uint32_t trials = 0;
    uint32_t tried = 0;
    uint32_t count = 0;
    uint32_t ways = 0;

    for (bool was_trying = false; count < LAPS * (RING_BULK_BYTES / length); count++) {
        enum copy_way chosen = copy_trial_choose(&trial, length);
        bool trying = chosen != trial.winner;

        ways |= 1U << chosen;
        trials += trying && !was_trying;
        tried += trying;
        was_trying = trying;
    }
    assert_int_equal(ways, (1U << COPY_WAYS) - 1);
    assert_true(trials > 1);
    assert_true(tried < count / 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_copy_is_exact_at_any_length_and_alignment),
        cmocka_unit_test(a_long_copy_is_exact_at_any_distance_within_a_page),
        cmocka_unit_test(the_kernels_last_copy_is_within_a_line),
        cmocka_unit_test(a_trial_of_the_other_ways_recurs_and_is_brief),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
