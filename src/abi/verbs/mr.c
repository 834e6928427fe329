/* Memory regions and windows. */
#include <unistd.h>

#include "abi/verbs/ops.h"
#include "device/refusals/refusal.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

SAME_VALUE(ACCESS_LOCAL_WRITE, IBV_ACCESS_LOCAL_WRITE);
SAME_VALUE(ACCESS_REMOTE_WRITE, IBV_ACCESS_REMOTE_WRITE);
SAME_VALUE(ACCESS_REMOTE_READ, IBV_ACCESS_REMOTE_READ);
SAME_VALUE(ACCESS_REMOTE_ATOMIC, IBV_ACCESS_REMOTE_ATOMIC);
SAME_VALUE(ACCESS_BIND, IBV_ACCESS_MW_BIND);
SAME_VALUE(ACCESS_ZERO_BASED, IBV_ACCESS_ZERO_BASED);
SAME_VALUE(ACCESS_ON_DEMAND, IBV_ACCESS_ON_DEMAND);
SAME_VALUE(MR_CHANGE_RANGE, IBV_REREG_MR_CHANGE_TRANSLATION);
SAME_VALUE(MR_CHANGE_PD, IBV_REREG_MR_CHANGE_PD);
SAME_VALUE(MR_CHANGE_ACCESS, IBV_REREG_MR_CHANGE_ACCESS);
SAME_VALUE(PREFETCH_FOR_READ, IBV_ADVISE_MR_ADVICE_PREFETCH);
SAME_VALUE(PREFETCH_FOR_WRITE, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE);
SAME_VALUE(PREFETCH_PRESENT, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT);
SAME_VALUE(REGION_WINDOW_1, IBV_MW_TYPE_1);
SAME_VALUE(REGION_WINDOW_2, IBV_MW_TYPE_2);

#define MAX_PROCESSING_HINT 3
#define MAX_MEMORY_TYPE 1

/* The optional flags are hints. */
static uint32_t required(uint32_t access)
{
    return access & ~IBV_ACCESS_OPTIONAL_RANGE;
}

struct ibv_mr *mr_view_create(struct ibv_pd *pd, struct mr *mr, void *address)
{
    struct mr_view *view = view_create(pd->context, OBJECT_MR, sizeof(*view));

    if (!view)
        return nullptr;
    view->mr = mr;
    view->public = (struct ibv_mr){
        .context = pd->context,
        .pd = pd,
        .addr = address,
        .length = mr->region.length,
        .handle = mr->object.handle,
        .lkey = mr->region.lkey,
        .rkey = mr->region.rkey,
    };
    return &view->public;
}

/* For a region that has just been made, unless `error` says otherwise. */
static struct ibv_mr *present(struct ibv_pd *pd, int error, struct mr *const *mr, void *address)
{
    struct ibv_mr *public = error ? nullptr : mr_view_create(pd, *mr, address);

    if (!error && !public)
        mr_destroy(*mr);
    if (public && checking)
        check_region(public);
    return public ? public : as_null(error ? error : -ENOMEM);
}

static int refuse_pd(void)
{
    (void)refuse(-EINVAL, "ibv_reg_mr", unsound("PD"));
    return -EINVAL;
}

struct ibv_mr *register_request(struct ibv_pd *pd, struct mr_request request, void *address)
{
    struct pd *domain = pd_of(pd);
    struct mr *mr;

    request.access = required(request.access);
    return present(pd, domain ? mr_register(domain, &request, &mr) : refuse_pd(), &mr, address);
}

static struct ibv_mr *register_file(struct ibv_pd *pd, int fd, uint64_t offset,
                                    struct mr_request request)
{
    struct pd *domain = pd_of(pd);
    struct mr *mr;

    request.access = required(request.access);
    return present(pd, domain ? mr_register_file(domain, fd, offset, &request, &mr) : refuse_pd(),
                   &mr, (void *)(uintptr_t)offset);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access)
{
    return register_request(pd, (struct mr_request){addr, length, iova, access}, addr);
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                               int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    return register_file(pd, fd, offset, (struct mr_request){nullptr, length, iova, access});
}

struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *mr_init_attr)
{
    const struct newer_mr_init_attr *attr = (const void *)mr_init_attr;
    uint64_t mask = attr->comp_mask;
    uint64_t source = mask & ~(uint64_t)NEWER_MR_DMAH;
    struct mr_request request = {.length = attr->length, .access = attr->access};

    if (mask & NEWER_MR_DMAH) {
        request.dma_handle = bare_object_of(attr->dmah);
        if (!pd_of(pd) || !belongs_to(pd->context, request.dma_handle))
            return as_null(refuse(-EINVAL, __func__, unsound("PD or the DMA handle")));
    }
    if (mask & NEWER_MR_ADDR)
        request.start = attr->addr;
    request.iova = mask & NEWER_MR_IOVA ? attr->iova : (uintptr_t)request.start;

    if (source == (NEWER_MR_FD | NEWER_MR_FD_OFFSET | NEWER_MR_IOVA))
        return register_file(pd, attr->fd, attr->fd_offset, request);
    if ((source & ~(uint64_t)(NEWER_MR_IOVA | NEWER_MR_BUF)) != NEWER_MR_ADDR)
        return as_null(refuse(
            -EINVAL, __func__,
            phrase("comp_mask %#jx names no one source; give ADDR, or else FD, FD_OFFSET and IOVA",
                   (uintmax_t)mask)));
    if ((mask & NEWER_MR_BUF) && !(request.memory = buffer_in(pd, attr->buf)))
        return as_null(refuse(
            -EINVAL, __func__,
            phrase("the buffer is NULL or of another PD; use the PD that ibv_alloc_buf had")));
    /* Paging has no use for the buffer's file. */
    if (request.access & IBV_ACCESS_ON_DEMAND)
        request.memory = nullptr;
    return register_request(pd, request, request.start);
}

struct ibv_mr *op_alloc_null_mr(struct ibv_pd *pd)
{
    struct pd *domain = pd_of(pd);
    struct mr *mr;

    return present(pd, domain ? mr_create_null(domain, &mr) : -EINVAL, &mr, nullptr);
}

static struct phrase change_objection(const struct mr *mr, int flags, const struct pd *pd,
                                      const void *address, size_t length, int access)
{
    if (!mr)
        return unsound("MR");
    if (!mr->ordinary)
        return phrase("only an MR of the program's own memory can change; register a new one");
    if (!flags || (flags & ~IBV_REREG_MR_FLAGS_SUPPORTED))
        return phrase("flags is %#x; give one or more IBV_REREG_MR_CHANGE_ flags", flags);
    if ((flags & MR_CHANGE_RANGE) && (!address || !length))
        return phrase("the new range is %zu B at %p; it needs an address and a length", length,
                      address);
    if (access && !(flags & MR_CHANGE_ACCESS))
        return phrase(
            "access is set, but not IBV_REREG_MR_CHANGE_ACCESS; add that flag, or pass 0");
    if ((flags & MR_CHANGE_PD) && (!pd || pd->object.context != mr->object.context))
        return unsound("PD");
    return NO_OBJECTION;
}

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
                 int access)
{
    struct mr *found = mr_of(mr);
    struct pd *domain = flags & MR_CHANGE_PD ? pd_of(pd) : nullptr;
    struct mr_request request = {addr, length, (uintptr_t)addr, required(access)};

    if (as_errno(refuse(-EINVAL, __func__,
                        change_objection(found, flags, domain, addr, length, access))))
        return IBV_REREG_MR_ERR_INPUT;
    if (as_errno(mr_change(found, flags, domain, &request)))
        return IBV_REREG_MR_ERR_CMD;

    if (flags & MR_CHANGE_PD)
        mr->pd = pd;
    if (flags & MR_CHANGE_RANGE) {
        mr->addr = addr;
        mr->length = length;
    }
    if (checking)
        check_region(mr);
    return 0;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    struct mr *found = mr_of(mr);

    return view_finish(mr, found ? mr_destroy(found) : -ENOENT);
}

int op_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
                 struct ibv_sge *ranges, uint32_t count)
{
    struct pd *domain = pd_of(pd);
    int error = 0;

    if ((uint32_t)advice > PREFETCH_PRESENT)
        return as_errno(-EOPNOTSUPP);
    if (!domain || (flags & ~IBV_ADVISE_MR_FLAG_FLUSH) || !count)
        return as_errno(-EINVAL);
    for (uint32_t i = 0; i < count && !error; i++)
        error = mr_prefetch(domain, (enum prefetch)advice, flags & IBV_ADVISE_MR_FLAG_FLUSH,
                            &(struct sge){ranges[i].addr, ranges[i].length, ranges[i].lkey});
    return as_errno(error);
}

struct ibv_mw *op_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
    struct pd *domain = pd_of(pd);

    if (!domain)
        return as_null(-EINVAL);

    struct mw_view *view = view_create(pd->context, OBJECT_MW, sizeof(*view));
    if (!view)
        return nullptr;

    int error = (uint32_t)type > IBV_MW_TYPE_2
                    ? -EINVAL
                    : mw_create(domain, (enum region_kind)type, &view->mw);
    if (error)
        return view_abandon(view, error);
    view->public =
        (struct ibv_mw){pd->context, pd, view->mw->region.rkey, view->mw->object.handle, type};
    return &view->public;
}

int op_dealloc_mw(struct ibv_mw *mw)
{
    struct mr *found = mw_of(mw);

    return view_finish(mw, found ? mr_destroy(found) : -ENOENT);
}

/* A DMA handle carries hints for PCI Express, which we check and have no use for. */
struct ibv_dmah *ibv_alloc_dmah(struct ibv_context *context, struct ibv_dmah_init_attr *attr)
{
    const struct newer_dmah_init_attr *hints = (const void *)attr;
    uint32_t mask = hints->comp_mask;

    if (mask & ~(NEWER_DMAH_CPU_ID | NEWER_DMAH_PH | NEWER_DMAH_MEM_TYPE))
        return as_null(-EOPNOTSUPP);
    if (((mask & NEWER_DMAH_CPU_ID) && hints->cpu_id >= sysconf(_SC_NPROCESSORS_CONF)) ||
        ((mask & NEWER_DMAH_PH) && hints->ph > MAX_PROCESSING_HINT) ||
        ((mask & NEWER_DMAH_MEM_TYPE) && hints->tph_mem_type > MAX_MEMORY_TYPE))
        return as_null(-EINVAL);
    return bare_view_create(context, OBJECT_DMA_HANDLE);
}

int ibv_dealloc_dmah(struct ibv_dmah *dmah)
{
    return bare_view_destroy(dmah);
}
