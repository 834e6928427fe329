/* Puts each finding into words, with its likely fix. */
#include "device/diagnosis/words.h"

static const char *whose(enum side side)
{
    return side == PEERS_SIDE ? "the peer's" : "our";
}

static const char *address_advice(uint64_t address, uint64_t start, uint64_t length)
{
    if (address < length)
        return "give an address, not an offset";
    if (__builtin_bswap64(address) - start < length)
        return "the address is in the wrong byte order";
    if (address <= UINT32_MAX && start > UINT32_MAX && (uint32_t)(address - start) < length)
        return "the address has lost its upper 32 bits";
    return "check the address, and that the key goes with it";
}

static struct phrase range_fault(const struct finding *finding, const struct sge *range,
                                 const char *key, enum side side)
{
    uintmax_t start = finding->values[0];
    uintmax_t length = finding->values[1];
    uintmax_t offset = range->address - start;

    if (offset < length)
        return phrase("ends %ju B past %s MR (%s %#x, %ju B); shorten it, or register more",
                      offset + range->length - length, whose(side), key, range->lkey, length);
    if (start > range->address && start - range->address < range->length)
        return phrase("starts %ju B before %s MR (%s %#x, %ju B); check the address", -offset,
                      whose(side), key, range->lkey, length);
    return phrase("is outside %s MR (%s %#x, %ju B at %#jx); %s", whose(side), key, range->lkey,
                  length, start, address_advice(range->address, start, length));
}

struct phrase key_fault(const struct finding *finding, const struct sge *range, bool remote,
                        enum side side)
{
    const char *key = remote ? "rkey" : "lkey";

    switch (finding->cause) {
    case CAUSE_KEY_UNKNOWN:
        return phrase("has %s %#x, which is none of %s MRs; it is wrong, or was deregistered", key,
                      range->lkey, whose(side));
    case CAUSE_KEY_OTHER_KIND:
        return phrase("has %s %#x, which is %s MR's %s; use mr->%s", key, range->lkey, whose(side),
                      remote ? "lkey" : "rkey", key);
    case CAUSE_KEY_BYTE_ORDER:
        return phrase("has %s %#x, which is %#x in the wrong byte order; convert it on both sides",
                      key, range->lkey, __builtin_bswap32(range->lkey));
    case CAUSE_KEY_DOMAIN:
        return phrase("has %s %#x, whose MR is in another PD than %s QP; register it in the QP's "
                      "protection domain",
                      key, range->lkey, whose(side));
    case CAUSE_KEY_WINDOW:
        return phrase("has the rkey %#x of a memory window that is not bound for %s QP; bind it "
                      "first",
                      range->lkey, whose(side));
    case CAUSE_KEY_ACCESS:
        return phrase("needs %s, which %s MR (%s %#x) lacks; add it to ibv_reg_mr's access",
                      name_of_access(finding->values[0]).text, whose(side), key, range->lkey);
    case CAUSE_KEY_RANGE:
        return range_fault(finding, range, key, side);
    case CAUSE_UNMAPPED:
        return phrase("reaches memory of %s MR (%s %#x) that is unmapped or protected; keep it "
                      "mapped while it is in use",
                      whose(side), key, range->lkey);
    default:
        return phrase("was refused for its %s %#x; check the key, the range and the access flags",
                      key, range->lkey);
    }
}

struct phrase refusal_fault(const struct finding *finding, const struct sge *range, enum side side)
{
    uintmax_t value = finding->values[0];

    switch (finding->cause) {
    case CAUSE_NO_RECEIVE:
        return phrase("found no receive posted on %s QP; post receives before the sender starts",
                      whose(side));
    case CAUSE_SHORT_RECEIVE:
        return phrase("is too long for %s receive buffer of %ju B; post a longer one", whose(side),
                      value);
    case CAUSE_BAD_RECEIVE:
        return phrase("met a faulty buffer in %s receive (wr_id %#jx); check its lkey and range",
                      whose(side), value);
    case CAUSE_MTU:
        return phrase("does not fit %s path MTU of %ju; give both QPs the same path_mtu",
                      whose(side), value);
    case CAUSE_QP_ACCESS:
        return phrase("needs %s, which %s QP lacks; add it to qp_access_flags",
                      name_of_access(value).text, whose(side));
    case CAUSE_MISALIGNED:
        return phrase("is not aligned; an atomic needs an address that is a multiple of 8");
    case CAUSE_FETCH_LIMIT:
        return phrase("exceeds %s max_dest_rd_atomic of %ju; the requester's max_rd_atomic must "
                      "not be greater",
                      whose(side), value);
    case CAUSE_NO_SUCH_SRQ:
        return phrase("names SRQ %#jx, which is not in the XRC domain and context of %s QP; an SRQ "
                      "of another context or process cannot be reached",
                      value, whose(side));
    case CAUSE_NOT_A_WINDOW:
        return phrase("would invalidate a key that is no type 2 window of %s QP; check "
                      "invalidate_rkey",
                      whose(side));
    case CAUSE_OUT_OF_STEP:
        return phrase("does not continue the message before it; reset both QPs together");
    default:
        return key_fault(finding, range, true, side);
    }
}

static struct phrase address_of(const struct route *route, bool source)
{
    if (route->dest_lid && !route->global)
        return phrase("LID %u", source ? route->source_lid : route->dest_lid);
    return phrase("GID %s", gid_ip_text(source ? &route->source : &route->destination).text);
}

static struct phrase path_fault(uint32_t number, const struct qp *sender)
{
    const struct path *path = &sender->attributes.path;
    struct route route = port_route(&sender->object.context->port, path);

    if (sender->transport.srd)
        return phrase("QP %#x is not at that address; check the address handle", number);
    if (route.dest_lid)
        return phrase("we send from LID %u to LID %u (%s), and QP %#x does not expect that; each "
                      "side's dlid and dgid must be the other's",
                      route.source_lid, route.dest_lid, address_of(&route, false).text, number);
    return phrase("we send from %s (index %u) to %s, and QP %#x does not expect that; each side's "
                  "dgid must be the GID at the other's sgid_index",
                  address_of(&route, true).text, path->source_index, address_of(&route, false).text,
                  number);
}

static struct phrase state_fault(uint32_t state, uint32_t number)
{
    if (state == QP_ERROR)
        return phrase("the peer's QP %#x is in the error state (ERR); see what failed there first",
                      number);
    return phrase("the peer's QP %#x is in %s, not yet in RTR; wait until it is before you send",
                  number, name_of_state(state));
}

struct phrase deafness(const struct finding *finding, uint32_t number, const struct qp *sender)
{
    uint32_t value = finding->values[0];

    switch (finding->cause) {
    case CAUSE_NO_SUCH_QP:
        return phrase("there is no QP %#x; the destination QP number is wrong", number);
    case CAUSE_QP_DESTROYED:
        return phrase("the peer has destroyed its QP %#x; it must outlive our requests", number);
    case CAUSE_QP_STATE:
        return state_fault(value, number);
    case CAUSE_QP_SERVICE:
        return phrase("QP %#x is %s, and ours is %s; both must be of one type", number,
                      name_of_service(value), name_of_service(sender->transport.marks));
    case CAUSE_OTHER_PEER:
        return phrase("QP %#x is connected to QP %#x, not to us; one side's QP number in "
                      "dest_qp_num is wrong",
                      number, value);
    case CAUSE_OTHER_PATH:
        return path_fault(number, sender);
    case CAUSE_PSN:
        return phrase("QP %#x expects PSN %#x, and we send %#x; our sq_psn must be its rq_psn",
                      number, value & PSN_MASK, sender->transport.requester.acked_psn & PSN_MASK);
    case CAUSE_QKEY:
        return phrase("QP %#x has another Q_Key; remote_qkey must be its qkey, %#x", number, value);
    default:
        return phrase("QP %#x does not answer; its packets or ours are being lost", number);
    }
}

struct phrase buffer_fault(const struct queue_pair *qp, const void *domain, uint32_t access,
                           const struct sge *sges, uint64_t length)
{
    struct finding finding = {CAUSE_UNMAPPED};
    struct sge used = {};
    uint32_t index = 0;

    for (; length && index < MAX_SGES && finding.cause == CAUSE_UNMAPPED; index++) {
        if (!sges[index].length)
            continue;
        used = sges[index];
        length -= used.length = min_u64(used.length, length);
        finding = finding_of_key(qp, domain, false, access, &used);
    }

    struct phrase fault = key_fault(&finding, &used, false, OUR_SIDE);
    struct phrase whole = phrase("SGE %u (%u B at %#jx) %s", index - 1, used.length,
                                 (uintmax_t)used.address, fault.text);
    whole.kind = fault.kind;
    return whole;
}
