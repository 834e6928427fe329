#include "device/qp_rules.h"

#include <errno.h>

#define EVERY_KIND (QP_STATE | QP_ASSUMED_STATE | QP_REPORT_DRAINED | QP_PORT)
#define WITH_PSNS (EVERY_KIND | QP_PKEY_INDEX | QP_SEND_PSN)
#define CONNECTED                                                                                  \
    (WITH_PSNS | QP_ACCESS | QP_PATH | QP_MTU | QP_DEST_QPN | QP_RECV_PSN | QP_ALTERNATE_PATH |    \
     QP_MIGRATION)
#define REQUESTING (QP_RETRIES | QP_RNR_RETRIES | QP_FETCHES_OUT)
#define RESPONDING (QP_FETCHES_IN | QP_RNR_TIMER)

#define RELIABLE (CONNECTED | QP_TIMEOUT)
#define BOTH_QUEUES (PART_SEND_QUEUE | PART_RECV_QUEUE)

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
    uint32_t offset;
    uint32_t least;
    uint32_t most;
} numbers[] = {
#define AT(member) offsetof(struct qp_attributes, member)
    {QP_STATE, AT(state), 0, QP_STATES - 1},
    {QP_ASSUMED_STATE, AT(assumed_state), 0, QP_STATES - 1},
    {QP_REPORT_DRAINED, AT(report_drained), 0, UINT32_MAX},
    {QP_ACCESS, AT(access), 0, UINT32_MAX},
    {QP_PKEY_INDEX, AT(pkey_index), 0, 0},
    {QP_PORT, AT(port), PORT_NUMBER, PORT_NUMBER},
    {QP_QKEY, AT(qkey), 0, UINT32_MAX},
    {QP_MTU, AT(mtu), 1, 5},
    {QP_TIMEOUT, AT(timeout), 0, 31},
    {QP_RETRIES, AT(retries), 0, 7},
    {QP_RNR_RETRIES, AT(rnr_retries), 0, 7},
    {QP_RECV_PSN, AT(recv_psn), 0, UINT32_MAX}, /* hardware ignores the upper bits */
    {QP_SEND_PSN, AT(send_psn), 0, UINT32_MAX},
    {QP_FETCHES_OUT, AT(fetches_out), 0, MAX_FETCHES},
    {QP_FETCHES_IN, AT(fetches_in), 0, MAX_FETCHES},
    {QP_RNR_TIMER, AT(rnr_timer), 0, 31},
    {QP_MIGRATION, AT(migration), 0, 2},
    {QP_DEST_QPN, AT(dest_qpn), 0, QPN_MASK},
    {QP_ALTERNATE_PATH, AT(alternate.pkey_index), 0, 0},
    {QP_ALTERNATE_PATH, AT(alternate.port), PORT_NUMBER, PORT_NUMBER},
    {QP_ALTERNATE_PATH, AT(alternate.timeout), 0, 31},
#undef AT
};

const struct qp_kind *qp_kind_of(const struct model *model, uint32_t type)
{
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (kinds[i].type == type && (kinds[i].group & model->services))
            return &kinds[i];
    return NULL;
}

static uint32_t value_of(const struct qp_attributes *attributes, const struct number *number)
{
    return *(const uint32_t *)((const char *)attributes + number->offset);
}

static bool values_are_legal(const struct port *port, const struct qp_attributes *wanted,
                             uint32_t mask)
{
    struct route route;

    for (const struct number *number = numbers; number < numbers + ARRAY_SIZE(numbers); number++)
        if ((mask & number->attribute) &&
            (value_of(wanted, number) < number->least || value_of(wanted, number) > number->most))
            return false;
    return !((mask & QP_PATH) && port_route(port, &wanted->path, &route)) &&
           !((mask & QP_ALTERNATE_PATH) && port_route(port, &wanted->alternate.path, &route));
}

int qp_check_change(const struct qp_kind *kind, enum qp_state state, const struct port *port,
                    const struct qp_attributes *wanted, uint32_t mask)
{
    if (!values_are_legal(port, wanted, mask) ||
        ((mask & QP_ASSUMED_STATE) && wanted->assumed_state != state))
        return -EINVAL;

    const struct transition *step = &transitions[state][mask & QP_STATE ? wanted->state : state];
    uint32_t required = step->required & kind->attributes;
    uint32_t optional =
        step->optional & kind->attributes & ~(state == QP_SQD ? kind->permanent : 0);

    return step->legal && !(required & ~(mask | kind->spared)) &&
                   !(mask & ~(QP_STATE | required | optional))
               ? 0
               : -EINVAL;
}

void qp_merge_attributes(struct qp_attributes *attributes, const struct qp_attributes *wanted,
                         uint32_t mask)
{
    for (const struct number *number = numbers; number < numbers + ARRAY_SIZE(numbers); number++)
        if (mask & number->attribute)
            *(uint32_t *)((char *)attributes + number->offset) = value_of(wanted, number);
    if (mask & QP_PATH)
        attributes->path = wanted->path;
    if (mask & QP_ALTERNATE_PATH)
        attributes->alternate.path = wanted->alternate.path;
}
