/* Creating, opening and destroying queue pairs, and their multicast groups. */
#include "abi/verbs/ops.h"
#include "device/objects/multicast.h"

SAME_VALUE(QP_TYPE_RC, IBV_QPT_RC);
SAME_VALUE(QP_TYPE_UC, IBV_QPT_UC);
SAME_VALUE(QP_TYPE_UD, IBV_QPT_UD);
SAME_VALUE(QP_TYPE_RAW, IBV_QPT_RAW_PACKET);
SAME_VALUE(QP_TYPE_XRC_SEND, IBV_QPT_XRC_SEND);
SAME_VALUE(QP_TYPE_XRC_RECV, IBV_QPT_XRC_RECV);
SAME_VALUE(HASH_SOURCE_IPV4, IBV_RX_HASH_SRC_IPV4);
SAME_VALUE(HASH_DEST_UDP_PORT, IBV_RX_HASH_DST_PORT_UDP);

#define KNOWN_MASK (2 * IBV_QP_INIT_ATTR_SEND_OPS_FLAGS - 1)
#define SPREADING_MASK (IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH)
#define OPEN_MASK (IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE)

/* A member that the mask leaves out may hold anything. */
#define GIVEN(init, flag, member) ((init)->comp_mask & IBV_QP_INIT_ATTR_##flag ? (init)->member : 0)

static int check_features(const struct qp_kind *kind, const struct ibv_qp_init_attr_ex *init)
{
    if (init->comp_mask & ~KNOWN_MASK)
        return -EINVAL;
    if (!kind || GIVEN(init, MAX_TSO_HEADER, max_tso_header) ||
        (GIVEN(init, CREATE_FLAGS, create_flags) & ~IBV_QP_CREATE_BLOCK_SELF_MCAST_LB) ||
        (GIVEN(init, SEND_OPS_FLAGS, send_ops_flags) & ~batch_ops_of(kind)))
        return -EOPNOTSUPP;
    return 0;
}

static int read_spreading(struct ibv_context *context, const struct ibv_qp_init_attr_ex *init,
                          struct qp_request *request, struct spreading *hashing)
{
    const struct ibv_rx_hash_conf *hash = &init->rx_hash_conf;

    if (request->type != QP_TYPE_RAW || (init->comp_mask & SPREADING_MASK) != SPREADING_MASK)
        return -EINVAL;
    if (hash->rx_hash_function != IBV_RX_HASH_FUNC_TOEPLITZ ||
        (hash->rx_hash_fields_mask & ~(uint64_t)HASHED_FIELDS))
        return -EOPNOTSUPP;
    request->type = QP_TYPE_SPREADING;
    request->indirection = table_of(init->rwq_ind_tbl);
    request->hashing = hashing;
    if (hash->rx_hash_key_len != HASH_KEY_BYTES || !hash->rx_hash_key ||
        !belongs_to(context, request->indirection))
        return -EINVAL;
    hashing->fields = hash->rx_hash_fields_mask;
    memcpy(hashing->key, hash->rx_hash_key, sizeof(hashing->key));
    return 0;
}

/* NULL for what is not sound, which the device then refuses if it needs it. */
static void *if_ours(const struct ibv_context *context, void *object)
{
    return belongs_to(context, object) ? object : nullptr;
}

static int read_request(struct ibv_context *context, const struct qp_kind *kind,
                        const struct ibv_qp_init_attr_ex *init, struct qp_request *request)
{
    const struct ibv_qp_cap *cap = &init->cap;
    bool receives = kind->parts & PART_RECV_QUEUE;

    *request = (struct qp_request){
        .type = kind->type,
        .pd = if_ours(context, pd_of(GIVEN(init, PD, pd))),
        .xrcd = if_ours(context, xrcd_of(GIVEN(init, XRCD, xrcd))),
        .send_cq = if_ours(context, kind->parts & PART_SEND_QUEUE ? cq_of(init->send_cq) : nullptr),
        .recv_cq = if_ours(context, receives ? cq_of(init->recv_cq) : nullptr),
        .srq = if_ours(context, receives ? srq_of(init->srq) : nullptr),
        .capacity = {cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge, cap->max_recv_sge,
                     cap->max_inline_data},
        .batches = init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .signal_all = init->sq_sig_all,
        .ignores_own_multicast = GIVEN(init, CREATE_FLAGS, create_flags),
    };
    return receives && init->srq && !request->srq ? -EINVAL : 0;
}

struct ibv_qp_cap capacity_to_public(const struct qp_capacity *capacity)
{
    return (struct ibv_qp_cap){capacity->send_depth, capacity->recv_depth, capacity->send_sges,
                               capacity->recv_sges, capacity->inline_bytes};
}

static void present(struct qp_view *view, enum ibv_qp_type type, void *qp_context)
{
    view->public.qp_context = qp_context;
    view->public.handle = view->qp->object.handle;
    view->public.qp_num = view->qp->transport.number;
    view->public.qp_type = type;
    list_init(&view->siblings);
}

struct ibv_qp *create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
                         uint32_t type, uint32_t options)
{
    const struct qp_kind *kind = qp_kind_of(context_of(context)->device->model, type);
    struct qp_request request;
    struct spreading hashing;
    int error = check_features(kind, init);

    if (!error)
        error = read_request(context, kind, init, &request);
    if (!error && (init->comp_mask & SPREADING_MASK))
        error = read_spreading(context, init, &request, &hashing);
    if (error)
        return as_null(error);

    struct qp_view *view = request.owner = view_create(context, OBJECT_QP, sizeof(*view));
    if (!view)
        return nullptr;
    request.options = options;
    error = qp_create(context_of(context), &request, &view->qp);
    if (error)
        return view_abandon(view, error);

    present(view, init->qp_type, init->qp_context);
    view->public.pd = GIVEN(init, PD, pd);
    view->public.send_cq = init->send_cq;
    view->public.recv_cq = init->recv_cq;
    view->public.srq = init->srq;
    if (request.batches)
        install_batch_ops(view, init->send_ops_flags);
    if (checking && (error = check_adopt_qp(&view->public))) {
        qp_destroy(view->qp);
        return view_abandon(view, error);
    }
    trace_qp(&view->newest);
    init->cap = capacity_to_public(&view->qp->capacity);
    return &view->public;
}

struct ibv_qp *op_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
    return create_qp(context, init, public_qp_type(init), 0);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp_init_attr_ex init = extend_qp_init_attr(qp_init_attr, pd);
    struct ibv_qp *qp = pd_of(pd) ? op_create_qp_ex(pd->context, &init) : as_null(-EINVAL);

    qp_init_attr->cap = init.cap;
    return qp;
}

struct ibv_qp *op_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
    if ((attr->comp_mask & ~IBV_QP_OPEN_ATTR_CONTEXT) != OPEN_MASK ||
        attr->qp_type != IBV_QPT_XRC_RECV || !belongs_to(context, xrcd_of(attr->xrcd)))
        return as_null(-EINVAL);

    struct qp_view *view = view_create(context, OBJECT_QP, sizeof(*view));
    if (!view)
        return nullptr;

    int error = qp_open(xrcd_of(attr->xrcd), attr->qp_num, &view->qp);
    if (error)
        return view_abandon(view, error);
    present(view, attr->qp_type,
            attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT ? attr->qp_context : nullptr);
    view->public.state = qp_query(view->qp).state;

    HOLD_LANE(view->qp->lane);
    list_append(&VIEW(qp, view->qp->object.owner)->siblings, &view->siblings);
    return &view->public;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    return !view_is_dead(qp) && VIEW(qp, qp)->qp->batches ? &VIEW(qp, qp)->newest.ex : nullptr;
}

/* Events go to the oldest view that is left. */
static void leave_siblings(struct qp_view *view)
{
    HOLD_LANE(view->qp->lane);

    if (view->qp->object.owner == view)
        view->qp->object.owner = container_of(view->siblings.next, struct qp_view, siblings);
    list_remove(&view->siblings);
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    struct qp *found = qp_of(qp);

    if (found && checking)
        check_end_delay(qp);
    if (found)
        leave_siblings(VIEW(qp, qp));
    return view_finish(qp, found ? qp_destroy(found) : -ENOENT);
}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
    struct qp *found = qp_of(qp);

    return as_errno(found ? multicast_attach(found, (const struct gid *)gid->raw, lid) : -EINVAL);
}

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
    struct qp *found = qp_of(qp);

    return as_errno(found ? multicast_detach(found, (const struct gid *)gid->raw, lid) : -EINVAL);
}
