#include "device/objects/object.h"

#include <errno.h>

#include "base/pages.h"

/* A handle is a slot's index, below a count of its uses that is never 0. */
#define INDEX_LIMIT (1U << 22)
#define GENERATIONS 511
#define FIRST_CAPACITY 256

void objects_destroy_table(struct object_table *table)
{
    pages_free(table->slots, table->capacity * sizeof(*table->slots));
}

static int grow(struct object_table *table)
{
    uint32_t capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY;
    struct handle_slot *slots =
        capacity <= INDEX_LIMIT
            ? pages_grow(table->slots, table->capacity * sizeof(*slots), capacity * sizeof(*slots))
            : nullptr;

    if (!slots)
        return -ENOMEM;
    table->slots = slots;
    table->capacity = capacity;
    return 0;
}

static void count_uses(const struct object *object, int change)
{
    for (size_t i = 0; i < MAX_DEPENDENCIES; i++)
        if (object->needs[i])
            object->needs[i]->users += change;
}

int objects_add(struct object_table *table, const struct limits *limits, struct object *object)
{
    if (!limits->objects[object->kind])
        return -EOPNOTSUPP;
    if (table->counts[object->kind] == limits->objects[object->kind] ||
        (!table->first_free && table->used == table->capacity && grow(table)))
        return -ENOMEM;

    uint32_t index = table->first_free ? table->first_free - 1 : table->used++;
    struct handle_slot *slot = &table->slots[index];

    table->first_free = slot->next_free;
    table->counts[object->kind]++;
    object->handle = (slot->handle / INDEX_LIMIT % GENERATIONS + 1) * INDEX_LIMIT + index;
    *slot = (struct handle_slot){.object = object, .handle = object->handle};
    count_uses(object, 1);
    return 0;
}

int objects_remove(struct object_table *table, struct object *object)
{
    uint32_t index = object->handle % INDEX_LIMIT;

    if (object->users)
        return -EBUSY;
    count_uses(object, -1);
    table->counts[object->kind]--;
    table->slots[index].object = nullptr;
    table->slots[index].next_free = table->first_free;
    table->first_free = index + 1;
    return 0;
}

void object_set_need(struct object *object, size_t index, struct object *needed)
{
    count_uses(object, -1);
    object->needs[index] = needed;
    count_uses(object, 1);
}

struct object *objects_find(const struct object_table *table, enum object_kind kind,
                            uint32_t handle)
{
    uint32_t index = handle % INDEX_LIMIT;
    struct object *object = index < table->used ? table->slots[index].object : nullptr;

    return object && object->handle == handle && object->kind == kind ? object : nullptr;
}
