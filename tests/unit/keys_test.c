#include "check.h"
#include "transport/memory/keys.h"

#define COUNT 5000

TEST(keys_find_their_own_region_through_growth_until_removed)
{
    static struct region regions[COUNT];
    struct key_table keys;

    assert_int_equal(keys_init(&keys), 0);
    for (uint32_t i = 0; i < COUNT; i++)
        assert_int_equal(keys_add(&keys, &regions[i]), 0);
    for (uint32_t i = 0; i < COUNT; i += 2)
        keys_remove(&keys, &regions[i]);

    for (uint32_t i = 0; i < COUNT; i++) {
        assert_ptr_equal(keys_find_local(&keys, regions[i].lkey), i % 2 ? &regions[i] : nullptr);
        assert_ptr_equal(keys_find_remote(&keys, regions[i].rkey), i % 2 ? &regions[i] : nullptr);
        assert_null(keys_find_local(&keys, regions[i].rkey));
        assert_null(keys_find_remote(&keys, regions[i].lkey));
    }
    assert_null(keys_find_remote(&keys, 0));
    assert_null(keys_find_remote(&keys, UINT32_MAX));
    keys_destroy(&keys);
}

static void *region_map(const struct region *region, const void *domain, uint32_t access,
                        uint64_t address, uint64_t length)
{
    return region_allows(region, domain, access, address, length) ? region_memory(region, address)
                                                                  : nullptr;
}

TEST(a_region_maps_only_its_own_range_domain_and_access)
{
    uint8_t memory[100];
    const void *domain = memory;
    const struct region region = {.access = ACCESS_REMOTE_READ,
                                  .domain = domain,
                                  .iova = 1000,
                                  .length = 100,
                                  .host = (uintptr_t)memory};

    assert_ptr_equal(region_map(&region, domain, ACCESS_REMOTE_READ, 1000, 100), memory);
    assert_ptr_equal(region_map(&region, domain, 0, 1099, 1), memory + 99);
    assert_null(region_map(&region, domain, 0, 999, 2));
    assert_null(region_map(&region, domain, 0, 1099, 2));
    assert_null(region_map(&region, domain, 0, 1001, UINT64_MAX));
    assert_null(region_map(&region, domain, ACCESS_REMOTE_READ | ACCESS_REMOTE_WRITE, 1000, 1));
    assert_null(region_map(&region, &region, 0, 1000, 1));
    assert_null(region_map(nullptr, domain, 0, 1000, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_find_their_own_region_through_growth_until_removed),
        cmocka_unit_test(a_region_maps_only_its_own_range_domain_and_access),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
