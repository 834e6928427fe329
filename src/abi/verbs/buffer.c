/* Buffers whose memory the device chooses. rdma-core 65's ibv_rc_pingpong uses nothing else. */
#include <stdlib.h>
#include <sys/mman.h>

#include "abi/verbs/entry_points.h"
#include "abi/verbs/ops.h"

struct ibv_buf {
    struct ibv_pd *pd;
    void *start;
    size_t size;
};

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
{
    if (!pd_of(pd) || !buf)
        return as_null(-EINVAL);

    struct ibv_buf *buffer = malloc(sizeof(*buffer));
    if (!buffer)
        return NULL;

    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        int error = -errno;

        free(buffer);
        return as_null(error);
    }
    *buffer = (struct ibv_buf){pd, start, size};
    *buf = buffer;
    return start;
}

void ibv_free_buf(struct ibv_buf *buf)
{
    if (buf)
        munmap(buf->start, buf->size);
    free(buf);
}

struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
                              int access)
{
    if (!buf || buf->pd != pd)
        return as_null(-EINVAL);

    size_t offset = (uintptr_t)addr - (uintptr_t)buf->start;
    if (offset > buf->size || length > buf->size - offset)
        return as_null(-EINVAL);
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}
