#include "base/copy.h"
#include "check.h"
#include "link/link.h"
#include "link/local/shared.h"
#include "link/local/store_trial.h"

#define LONGEST (4 * CACHE_LINE)
#define LAPS 1024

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
    check_copies(copy_tail_last, 0);
    check_copies(copy_past_cache, CACHE_LINE);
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
        copy_many(to + distance, from, LENGTH);
        assert_memory_equal(to + distance, from, LENGTH);
        assert_int_equal(to[distance + LENGTH], 0);
    }
}

TEST(the_kernels_last_copy_is_one_byte_or_a_word_within_a_line)
{
    for (size_t start = 0; start < CACHE_LINE; start++) {
        assert_int_equal(kernel_copy_tail(start, 0), 0);
        for (size_t length = 1, end = start + 1; length <= LONGEST; length++, end++) {
            size_t tail = kernel_copy_tail(start, length);

            assert_true(tail == 1 || (tail >= 4 && tail <= min_u64(length, 8)));
            assert_int_equal((end - tail) / CACHE_LINE, (end - 1) / CACHE_LINE);
#ifndef __x86_64__
            assert_int_equal(tail, next_power_of_two(tail));
            assert_int_equal(end % tail, 0);
#endif
        }
    }
}

/* Which way wins depends on the clock. */
TEST(a_trial_of_the_other_way_recurs_and_is_brief)
{
    const uint32_t length = LONG_PAYLOAD + 1;
    struct store_trial trial = {};
    uint32_t trials = 0;
    uint32_t tried = 0;
    uint32_t count = 0;

    for (bool was_trying = false; count < LAPS * (RING_BULK_BYTES / length); count++) {
        bool trying = store_trial_choose(&trial, length);

        trying = trying != trial.bypasses;
        trials += trying && !was_trying;
        tried += trying;
        was_trying = trying;
    }
    assert_true(trials > 1);
    assert_true(tried < count / 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_copy_is_exact_at_any_length_and_alignment),
        cmocka_unit_test(a_long_copy_is_exact_at_any_distance_within_a_page),
        cmocka_unit_test(the_kernels_last_copy_is_one_byte_or_a_word_within_a_line),
        cmocka_unit_test(a_trial_of_the_other_way_recurs_and_is_brief),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
