#include "device/objects/mr.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mappings.h"
#include "device/refusals/refusal.h"
#include "device/refusals/regions.h"

static bool needs_writing(uint32_t access)
{
    return access & ACCESS_LOCAL_WRITE;
}

static void describe(struct region *region, const struct pd *pd, const struct mr_request *request)
{
    if ((request->access & ACCESS_ON_DEMAND) &&
        (request->access & (ACCESS_REMOTE_ATOMIC | ACCESS_BIND)))
        guard_expect_atomics();
    region->access = request->access;
    region->backing = request->access & ACCESS_ON_DEMAND ? BACKING_ON_DEMAND : BACKING_PLAIN;
    region->domain = pd->domain;
    region->iova = request->access & ACCESS_ZERO_BASED ? 0 : request->iova;
    region->length = request->length;
    region->host = (uintptr_t)request->start;
    region->arena_offset =
        arena_offset_of(&pd->object.context->arena,
                        request->memory ? &request->memory->block : nullptr, request->start);
}

static int add(struct mr *mr)
{
    struct lane *lane = &mr->object.context->lane;
    HOLD_LANE(lane);
    int error = object_add(&mr->object);

    if (!error && (error = keys_add(&lane->transport.keys, &mr->region)))
        object_remove(&mr->object);
    return error;
}

/* Makes a copy of `model` that has a handle and keys. */
static int create(struct pd *pd, enum object_kind kind, const struct mr *model, struct mr **created)
{
    struct mr *mr = *created = malloc(sizeof(*mr));

    if (!mr)
        return -ENOMEM;
    *mr = *model;
    mr->object.context = pd->object.context;
    mr->object.kind = kind;
    mr->object.needs[0] = &pd->object;

    int error = add(mr);
    if (error)
        free(mr);
    else if (mr->memory)
        mr->memory->holders++;
    return error;
}

int mr_register(struct pd *pd, const struct mr_request *request, struct mr **registered)
{
    struct mr model = {
        .object.needs = {nullptr, request->dma_handle},
        .memory = request->memory,
        .ordinary = !request->memory,
    };
    int error = region_check(pd->object.context, request, "ibv_reg_mr");

    if (error)
        return error;
    describe(&model.region, pd, request);
    return create(pd, OBJECT_MR, &model, registered);
}

static struct phrase file_objection(const struct stat *file, uint64_t offset,
                                    const struct mr_request *request)
{
    if (!request->length || offset % (size_t)getpagesize() + request->length < request->length)
        return phrase("the length is %zd; it must be above 0", (ssize_t)request->length);
    if (request->access & ACCESS_ON_DEMAND)
        return phrase("a descriptor cannot be paged; remove IBV_ACCESS_ON_DEMAND");
    if (S_ISREG(file->st_mode) && !range_contains(0, file->st_size, offset, request->length))
        return phrase("%zu B at offset %ju do not fit in its %jd B; check the offset and length",
                      request->length, (uintmax_t)offset, (intmax_t)file->st_size);
    return NO_OBJECTION;
}

static int refuse_file(int error, int fd, struct phrase objection)
{
    return refuse(error, phrase("ibv_reg_dmabuf_mr of descriptor %d", fd).text, objection);
}

int mr_register_file(struct pd *pd, int fd, uint64_t offset, const struct mr_request *request,
                     struct mr **registered)
{
    size_t lead = offset % (size_t)getpagesize();
    size_t size = lead + request->length;
    struct mr_request mapped = *request;
    struct stat file;

    /* Programs pass -1 to find out whether the device has this verb. */
    if (fd < 0)
        return -EBADF;
    if (fstat(fd, &file))
        return refuse_file(-EBADF, fd, phrase("it is not open; close it only afterwards"));
    if (refuse_file(-EINVAL, fd, file_objection(&file, offset, request)))
        return -EINVAL;

    uint8_t *mapping =
        mmap(nullptr, size, PROT_READ | (needs_writing(request->access) ? PROT_WRITE : 0),
             MAP_SHARED, fd, (off_t)(offset - lead));
    if (mapping == MAP_FAILED) {
        int cause = errno;

        return refuse_file(cause == ENODEV ? -EINVAL : -cause, fd,
                           phrase("mmap fails: %s; pass a dma-buf or a memfd, open for writing if "
                                  "the MR is to be written",
                                  strerror(cause)));
    }
    mapped.start = mapping + lead;

    int error = mr_register(pd, &mapped, registered);
    if (error) {
        munmap(mapping, size);
        return error;
    }
    (*registered)->ordinary = false;
    (*registered)->mapping = mapping;
    (*registered)->mapping_size = size;
    return 0;
}

int mr_create_null(struct pd *pd, struct mr **created)
{
    struct mr model = {.region = {.access = ACCESS_LOCAL_WRITE,
                                  .backing = BACKING_NONE,
                                  .domain = pd->domain,
                                  .length = UINT64_MAX}};

    if (context_has_quirk(pd->object.context, QUIRK_FEW_VERBS))
        return -EOPNOTSUPP;
    return create(pd, OBJECT_MR, &model, created);
}

int mw_create(struct pd *pd, enum region_kind kind, struct mr **created)
{
    struct mr model = {.region = {.kind = kind, .domain = pd->domain}};

    if (kind != REGION_WINDOW_1 && kind != REGION_WINDOW_2)
        return -EINVAL;
    return create(pd, OBJECT_MW, &model, created);
}

int mr_change(struct mr *mr, uint32_t changes, struct pd *pd, const struct mr_request *request)
{
    struct context *context = mr->object.context;
    struct region *region = &mr->region;
    uint64_t iova = region->access & ACCESS_ZERO_BASED ? region->host : region->iova;
    struct mr_request wanted = {(void *)region->host, region->length, iova, region->access};

    if (changes & MR_CHANGE_RANGE)
        wanted =
            (struct mr_request){request->start, request->length, request->iova, region->access};
    if (changes & MR_CHANGE_ACCESS)
        wanted.access = request->access;
    if (!(changes & MR_CHANGE_PD))
        pd = (struct pd *)mr->object.needs[0];

    int error = context_has_quirk(context, QUIRK_FEW_VERBS)
                    ? -EOPNOTSUPP
                    : region_check(context, &wanted, "ibv_rereg_mr");
    if (error)
        return error;

    HOLD_LANE(&context->lane);
    lane_catch_up(&context->lane);
    if (region->windows)
        return refuse_busy(&mr->object, "changed");
    transport_revoke_region(&context->lane.transport, region);
    describe(region, pd, &wanted);
    object_set_need(&mr->object, 0, &pd->object);
    return 0;
}

int mr_destroy(struct mr *mr)
{
    struct lane *lane = &mr->object.context->lane;

    lane_lock(lane);
    lane_catch_up(lane);
    int error =
        mr->region.windows ? refuse_busy(&mr->object, "destroyed") : object_remove(&mr->object);
    if (!error)
        transport_remove_region(&lane->transport, &mr->region);
    lane_unlock(lane);
    if (error)
        return error;

    if (mr->memory)
        memory_release(mr->memory);
    if (mr->mapping)
        munmap(mr->mapping, mr->mapping_size);
    free(mr);
    return 0;
}

static int find_on_demand(struct pd *pd, bool writing, const struct sge *range, uintptr_t *start)
{
    HOLD_LANE(&pd->object.context->lane);
    const struct region *region = keys_find_local(&held_lane->transport.keys, range->lkey);

    if (!region)
        return -ENOENT;
    if (region->backing != BACKING_ON_DEMAND)
        return -EINVAL;
    if (region->domain != pd->domain || (writing && !needs_writing(region->access)))
        return -EPERM;
    if (!range_contains(region->iova, region->length, range->address, range->length))
        return -EFAULT;
    *start = (uintptr_t)region_memory(region, range->address);
    return 0;
}

int mr_prefetch(struct pd *pd, enum prefetch advice, bool strict, const struct sge *range)
{
    bool writing = advice == PREFETCH_FOR_WRITE;
    uintptr_t start = 0;
    int error = find_on_demand(pd, writing, range, &start);

    /* We share the processor's page tables, so what is present needs nothing. */
    if (error || advice == PREFETCH_PRESENT || !range->length)
        return error;

    size_t lead = start % (size_t)getpagesize();
    bool populated = !madvise((void *)(start - lead), lead + range->length,
                              writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
    return populated || !strict ? 0 : mappings_check(start, range->length, writing);
}
