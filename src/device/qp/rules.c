#include "device/qp/rules.h"

#include "device/refusals/paths.h"

#define EVERY_KIND (QP_STATE | QP_ASSUMED_STATE | QP_REPORT_DRAINED | QP_PORT)
#define WITH_PSNS (EVERY_KIND | QP_PKEY_INDEX | QP_SEND_PSN)
#define CONNECTED                                                                                  \
    (WITH_PSNS | QP_ACCESS | QP_PATH | QP_MTU | QP_DEST_QPN | QP_RECV_PSN | QP_ALTERNATE_PATH |    \
     QP_MIGRATION)
#define REQUESTING (QP_RETRIES | QP_RNR_RETRIES | QP_FETCHES_OUT)
#define RESPONDING (QP_FETCHES_IN | QP_RNR_TIMER)

#define RELIABLE (CONNECTED | QP_TIMEOUT)
#define BOTH_QUEUES (PART_SEND_QUEUE | PART_RECV_QUEUE)

/* Each row is a type, group, service, marks, parts and attributes; and then those attributes that
 * are permanent, spared and ignored. */
// clang-format off
static const struct qp_kind kinds[] = {
    {QP_TYPE_RC, SERVICES_CONNECTED, PACKET_RC, 0, BOTH_QUEUES, RELIABLE | REQUESTING | RESPONDING},
    {QP_TYPE_UC, SERVICES_CONNECTED, PACKET_UC, 0, BOTH_QUEUES, CONNECTED, QP_PORT},
    {QP_TYPE_UD, SERVICES_DATAGRAM, PACKET_UD, 0, BOTH_QUEUES, WITH_PSNS | QP_QKEY, QP_PORT},
    {QP_TYPE_XRC_SEND, SERVICES_CONNECTED, PACKET_RC, PACKET_XRC, PART_SEND_QUEUE,
     RELIABLE | REQUESTING, 0, 0, RESPONDING},
    {QP_TYPE_XRC_RECV, SERVICES_CONNECTED, PACKET_RC, PACKET_XRC, PART_XRCD,
     RELIABLE | RESPONDING, 0, 0, REQUESTING},
    {QP_TYPE_SRD, SERVICES_SRD, PACKET_SRD, 0, BOTH_QUEUES, WITH_PSNS | QP_QKEY | QP_RNR_RETRIES,
     QP_PORT, QP_RNR_RETRIES},
    {QP_TYPE_RAW, SERVICES_RAW, PACKET_RAW, 0, BOTH_QUEUES, EVERY_KIND, QP_PORT},
    {QP_TYPE_WORK_QUEUE, SERVICES_RAW, PACKET_RAW, 0, PART_RECV_QUEUE, QP_STATE},
    {QP_TYPE_SPREADING, SERVICES_RAW, PACKET_RAW, 0, 0, EVERY_KIND, QP_PORT},
};
// clang-format on

/* Of both sets, only the attributes that a kind of QP has apply to it. */
struct transition {
    bool legal;
    uint32_t required;
    uint32_t optional;
};

#define BASICS (QP_PKEY_INDEX | QP_PORT | QP_QKEY | QP_ACCESS)
#define IN_TRAFFIC                                                                                 \
    (QP_ASSUMED_STATE | QP_QKEY | QP_ACCESS | QP_ALTERNATE_PATH | QP_MIGRATION | QP_RNR_TIMER)
#define ALWAYS [QP_RESET] = {true, 0, 0}, [QP_ERROR] = {true, 0, 0}

/* By the state left, then the state entered. */
static const struct transition transitions[QP_STATES][QP_STATES] = {
    [QP_RESET] = {[QP_RESET] = {true, 0, 0}, [QP_INIT] = {true, BASICS, 0}},
    [QP_INIT] = {ALWAYS, [QP_INIT] = {true, 0, BASICS},
                 [QP_RTR] = {true, QP_PATH | QP_MTU | QP_DEST_QPN | QP_RECV_PSN | RESPONDING,
                             QP_PKEY_INDEX | QP_QKEY | QP_ACCESS | QP_ALTERNATE_PATH}},
    [QP_RTR] = {ALWAYS, [QP_RTS] = {true, QP_SEND_PSN | QP_TIMEOUT | REQUESTING, IN_TRAFFIC}},
    [QP_RTS] = {ALWAYS, [QP_RTS] = {true, 0, IN_TRAFFIC}, [QP_SQD] = {true, 0, QP_REPORT_DRAINED}},
    [QP_SQD] = {ALWAYS, [QP_RTS] = {true, 0, IN_TRAFFIC},
                [QP_SQD] = {true, 0,
                            BASICS | QP_PATH | QP_TIMEOUT | REQUESTING | RESPONDING |
                                QP_ALTERNATE_PATH | QP_MIGRATION}},
    [QP_SQE] = {ALWAYS, [QP_RTS] = {true, 0, QP_ASSUMED_STATE | QP_QKEY | QP_ACCESS}},
    [QP_ERROR] = {ALWAYS},
};

static const struct number {
    uint32_t attribute;
    uint16_t offset;
    uint16_t size;
    uint32_t least;
    uint32_t most;
    const char *name; /* of the public member, if a value can be out of range */
    const char *hint;
} numbers[] = {
#define AT(member) offsetof(struct qp_attributes, member), sizeof((struct qp_attributes){}.member)
    {QP_STATE, AT(state), 0, QP_STATES - 1, "qp_state", "use an IBV_QPS_ constant"},
    {QP_ASSUMED_STATE, AT(assumed_state), 0, QP_STATES - 1, "cur_qp_state",
     "use an IBV_QPS_ constant"},
    {QP_REPORT_DRAINED, AT(report_drained), 0, UINT32_MAX},
    {QP_ACCESS, AT(access), 0, UINT32_MAX},
    {QP_PKEY_INDEX, AT(pkey_index), 0, 0, "pkey_index", "the port has one P_Key"},
    {QP_PORT, AT(port), PORT_NUMBER, PORT_NUMBER, "port_num", "the device has one port"},
    {QP_QKEY, AT(qkey), 0, UINT32_MAX},
    {QP_MTU, AT(mtu), 1, 5, "path_mtu", "use a constant such as IBV_MTU_1024"},
    {QP_TIMEOUT, AT(timeout), 0, 31, "timeout", "it is an exponent, and 14 means 67 ms"},
    {QP_RETRIES, AT(retries), 0, 7, "retry_cnt", "7 is usual"},
    {QP_RNR_RETRIES, AT(rnr_retries), 0, 7, "rnr_retry", "7 means for ever"},
    {QP_RECV_PSN, AT(recv_psn), 0, UINT32_MAX}, /* hardware ignores the upper bits */
    {QP_SEND_PSN, AT(send_psn), 0, UINT32_MAX},
    {QP_FETCHES_OUT, AT(fetches_out), 0, MAX_FETCHES, "max_rd_atomic",
     "ibv_query_device gives the limit as max_qp_init_rd_atom"},
    {QP_FETCHES_IN, AT(fetches_in), 0, MAX_FETCHES, "max_dest_rd_atomic",
     "ibv_query_device gives the limit as max_qp_rd_atom"},
    {QP_RNR_TIMER, AT(rnr_timer), 0, 31, "min_rnr_timer", "it is a code, and 12 means 0.64 ms"},
    {QP_MIGRATION, AT(migration), 0, 2, "path_mig_state", "use an IBV_MIG_ constant"},
    {QP_DEST_QPN, AT(dest_qpn), 0, QPN_MASK, "dest_qp_num",
     "check the byte order of the number that the peer sent"},
    {QP_ALTERNATE_PATH, AT(alternate.pkey_index), 0, 0, "alt_pkey_index", "the port has one P_Key"},
    {QP_ALTERNATE_PATH, AT(alternate.port), PORT_NUMBER, PORT_NUMBER, "alt_port_num",
     "the device has one port"},
    {QP_ALTERNATE_PATH, AT(alternate.timeout), 0, 31, "alt_timeout",
     "it is an exponent, and 14 means 67 ms"},
#undef AT
};

const struct qp_kind *qp_kind_of(const struct model *model, uint32_t type)
{
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (kinds[i].type == type && (kinds[i].group & model->services))
            return &kinds[i];
    return nullptr;
}

static uint32_t value_of(const struct qp_attributes *attributes, const struct number *number)
{
    const void *member = (const char *)attributes + number->offset;

    if (number->size == sizeof(uint32_t))
        return *(const uint32_t *)member;
    return number->size == sizeof(uint16_t) ? *(const uint16_t *)member : *(const uint8_t *)member;
}

static struct phrase range_objection(const struct qp_attributes *wanted, uint32_t mask)
{
    for (const struct number *number = numbers; number < numbers + ARRAY_SIZE(numbers); number++) {
        uint32_t value = value_of(wanted, number);

        if (!(mask & number->attribute) || (value >= number->least && value <= number->most))
            continue;
        if (number->least == number->most)
            return phrase("%s is %u, and must be %u; %s", number->name, value, number->most,
                          number->hint);
        return phrase("%s is %u, and must be %u to %u; %s", number->name, value, number->least,
                      number->most, number->hint);
    }
    return NO_OBJECTION;
}

static struct phrase illegal_transition(enum qp_state from, enum qp_state to, uint32_t mask)
{
    if (!(mask & QP_STATE))
        return phrase("attr_mask lacks IBV_QP_STATE, and nothing else can change in %s; add it",
                      name_of_state(from));
    if (from == QP_ERROR)
        return phrase("it is in ERR, from which it cannot go to %s; find the failed completion or "
                      "the event that put it there, and start again from RESET",
                      name_of_state(to));
    return phrase("it cannot go from %s to %s; the order is RESET, INIT, RTR, RTS, one call each",
                  name_of_state(from), name_of_state(to));
}

static struct phrase transition_objection(const struct qp_kind *kind, enum qp_state from,
                                          enum qp_state to, uint32_t mask)
{
    const struct transition *step = &transitions[from][to];
    const char *service = name_of_service(kind->service | kind->marks);
    uint32_t required = step->required & kind->attributes;
    uint32_t optional = step->optional & kind->attributes & ~(from == QP_SQD ? kind->permanent : 0);
    uint32_t missing = required & ~(mask | kind->spared);
    uint32_t extra = mask & ~(QP_STATE | required | optional);

    if (!step->legal)
        return illegal_transition(from, to, mask);
    if (missing)
        return phrase("%s to %s on %s also needs %s; add that to attr and attr_mask",
                      name_of_state(from), name_of_state(to), service,
                      name_of_qp_attributes(missing).text);
    if (extra && !(mask & QP_STATE))
        return phrase("%s cannot change in %s on %s; if the state is to change, add IBV_QP_STATE",
                      name_of_qp_attributes(extra).text, name_of_state(from), service);
    if (extra)
        return phrase("%s to %s on %s does not take %s; remove that from attr_mask",
                      name_of_state(from), name_of_state(to), service,
                      name_of_qp_attributes(extra).text);
    return NO_OBJECTION;
}

/* The order is that in which a reader would mend the call: first the step, then its values. */
struct phrase qp_change_objection(const struct qp_kind *kind, enum qp_state state,
                                  const struct port *port, const struct qp_attributes *wanted,
                                  uint32_t mask)
{
    struct phrase objection = range_objection(wanted, mask & QP_STATE);

    if (!objection.kind)
        objection =
            transition_objection(kind, state, mask & QP_STATE ? wanted->state : state, mask);
    if (!objection.kind)
        objection = range_objection(wanted, mask);
    if (!objection.kind && (mask & QP_ASSUMED_STATE) && wanted->assumed_state != state)
        objection = phrase("cur_qp_state is %s, but it is in %s; leave out IBV_QP_CUR_STATE",
                           name_of_state(wanted->assumed_state), name_of_state(state));
    if (!objection.kind && (mask & QP_PATH))
        objection = path_objection(port, &wanted->path, "ah_attr");
    if (!objection.kind && (mask & QP_ALTERNATE_PATH))
        objection = path_objection(port, &wanted->alternate.path, "alt_ah_attr");
    return objection;
}

void qp_merge_attributes(struct qp_attributes *attributes, const struct qp_attributes *wanted,
                         uint32_t mask)
{
    for (const struct number *number = numbers; number < numbers + ARRAY_SIZE(numbers); number++)
        if (mask & number->attribute)
            memcpy((char *)attributes + number->offset, (const char *)wanted + number->offset,
                   number->size);
    if (mask & QP_PATH)
        attributes->path = wanted->path;
    if (mask & QP_ALTERNATE_PATH)
        attributes->alternate.path = wanted->alternate.path;
}
