#include "objects.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "check.h"

struct record {
    void *object; /* NULL once destroyed */
    enum kind kind;
    size_t size; /* of MEMORY */
};

static thread_local struct record *records;
static thread_local size_t record_count;
static thread_local size_t record_capacity;
static thread_local struct ibv_context *thread_context;

void *own(enum kind kind, void *object)
{
    assert_int_equal(object ? 0 : errno, 0);
    assert_non_null(object);
    if (record_count == record_capacity) {
        record_capacity = 2 * record_capacity + 64;
        struct record *grown = reallocarray(records, record_capacity, sizeof(*records));

        assert_non_null(grown);
        records = grown;
    }
    records[record_count++] = (struct record){.object = object, .kind = kind};
    return object;
}

static int call_destructor(const struct record *record)
{
    switch (record->kind) {
    case MEMORY:
        return munmap(record->object, record->size);
    case CONTEXT:
        return ibv_close_device(record->object);
    case PD:
        return ibv_dealloc_pd(record->object);
    case MR:
        return ibv_dereg_mr(record->object);
    case AH:
        return ibv_destroy_ah(record->object);
    case CHANNEL:
        return ibv_destroy_comp_channel(record->object);
    case CQ:
        return ibv_destroy_cq(record->object);
    case SRQ:
        return ibv_destroy_srq(record->object);
    case QP:
        return ibv_destroy_qp(record->object);
    case XRCD:
        return ibv_close_xrcd(record->object);
    case MW:
        return ibv_dealloc_mw(record->object);
    case DM:
        return ibv_free_dm(record->object);
#ifdef HAVE_VERBS_65
    case BUF:
        ibv_free_buf(record->object);
        return 0;
#endif
    }
    return EINVAL;
}

int try_destroy(void *object)
{
    size_t position = record_count;

    while (position && records[position - 1].object != object)
        position--;
    assert_true(position);

    struct record *record = &records[position - 1];
    int error = call_destructor(record);
    if (error)
        return error;
    if (record->object == thread_context)
        thread_context = nullptr;
    record->object = nullptr;
    return 0;
}

void destroy(void *object)
{
    assert_ok(try_destroy(object));
}

void show_order_of_buffers(void)
{
    for (size_t i = 0; __has_feature(thread_sanitizer) && i < record_count; i++)
        if (records[i].kind == MR && records[i].object)
            port_attr(((struct ibv_mr *)records[i].object)->context);
}

size_t scope_begin(void)
{
    return record_count;
}

void scope_end(size_t scope)
{
    note("cleaning up");
    for (; record_count > scope; record_count--)
        if (records[record_count - 1].object)
            destroy(records[record_count - 1].object);
    if (!record_count) {
        free(records);
        records = nullptr;
        record_capacity = 0;
    }
}

void *new_memory(size_t size)
{
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    own(MEMORY, memory == MAP_FAILED ? nullptr : memory);
    records[record_count - 1].size = size;
    return memory;
}

struct ibv_context *new_context(void)
{
    struct ibv_device **list = ibv_get_device_list(nullptr);

    assert_true(list && list[0]);
    struct ibv_context *context = own(CONTEXT, ibv_open_device(list[0]));
    ibv_free_device_list(list);
    return context;
}

struct ibv_context *device(void)
{
    if (!thread_context)
        thread_context = new_context();
    return thread_context;
}

void forget_device(void)
{
    thread_context = nullptr;
}

struct ibv_device_attr device_attr(void)
{
    struct ibv_device_attr attr;

    assert_ok(ibv_query_device(device(), &attr));
    return attr;
}

struct ibv_port_attr port_attr(struct ibv_context *context)
{
    struct ibv_port_attr attr;

    assert_ok(ibv_query_port(context, PORT, &attr));
    return attr;
}

bool is_roce(struct ibv_context *context)
{
    return port_attr(context).link_layer == IBV_LINK_LAYER_ETHERNET;
}

struct ibv_pd *new_pd(void)
{
    return own(PD, ibv_alloc_pd(device()));
}

struct ibv_mr *new_mr(struct ibv_pd *pd, void *start, size_t size, unsigned access)
{
    return own(MR, ibv_reg_mr(pd, start, size, access));
}

struct ibv_cq *new_cq(int entries)
{
    return own(CQ, ibv_create_cq(device(), entries, nullptr, nullptr, 0));
}

struct ibv_srq *new_srq(struct ibv_pd *pd, uint32_t depth)
{
    struct ibv_srq_init_attr init = {.attr = {.max_wr = depth, .max_sge = 1}};

    return own(SRQ, ibv_create_srq(pd, &init));
}

struct ibv_xrcd *new_xrcd(void)
{
    struct ibv_xrcd_init_attr init = {
        .comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
        .fd = -1,
        .oflags = O_CREAT,
    };

    return own(XRCD, ibv_open_xrcd(device(), &init));
}

struct ibv_srq *new_xrc_srq(struct ibv_xrcd *xrcd, struct ibv_pd *pd, struct ibv_cq *cq,
                            uint32_t depth)
{
    struct ibv_srq_init_attr_ex init = {
        .attr = {.max_wr = depth, .max_sge = 1},
        .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD |
                     IBV_SRQ_INIT_ATTR_CQ,
        .srq_type = IBV_SRQT_XRC,
        .pd = pd,
        .xrcd = xrcd,
        .cq = cq,
    };

    return own(SRQ, ibv_create_srq_ex(pd->context, &init));
}

struct ibv_dm *new_dm(size_t size)
{
    struct ibv_alloc_dm_attr attr = {.length = size};

    return own(DM, ibv_alloc_dm(device(), &attr));
}
