#include "transport/management/mad.h"

#include <string.h>

#include "base/compiler.h"

#define HEADER_SIZE 24
#define REQ_GIDS (HEADER_SIZE + 56)

/* Base version, management class, class version and the Send method. */
static const uint8_t preamble[] = {1, 0x07, 2, 0x03};

struct field {
    uint16_t member;
    uint16_t first_bit; /* from the datagram's most significant */
    uint8_t width;
    uint8_t shift; /* for a member that is spread over several fields */
};

/* Bytes count from the end of the header, as in the specification's tables. */
#define PART(name, byte, bit, bits, from)                                                          \
    {offsetof(struct mad, name), (HEADER_SIZE + (byte)) * 8 + (bit), bits, from}
#define FIELD(name, byte, bit, bits) PART(name, byte, bit, bits, 0)
#define BOTH_IDS FIELD(local_id, 0, 0, 32), FIELD(remote_id, 4, 0, 32)

/* Each list ends with a field of no width. */
static const struct field header_fields[] = {
    FIELD(transaction, -16, 0, 64),
    FIELD(kind, -8, 0, 16),
    FIELD(vendor_options, -4, 0, 32),
    {},
};

static const struct field req_fields[] = {
    FIELD(local_id, 0, 0, 32),
    FIELD(vendor_id, 5, 0, 24),
    FIELD(service, 8, 0, 64),
    FIELD(guid, 16, 0, 64),
    FIELD(qpn, 32, 0, 24),
    FIELD(responder_resources, 35, 0, 8),
    FIELD(initiator_depth, 39, 0, 8),
    FIELD(remote_response_time, 43, 0, 5),
    FIELD(transport, 43, 5, 2),
    FIELD(flow_control, 43, 7, 1),
    FIELD(psn, 44, 0, 24),
    FIELD(local_response_time, 47, 0, 5),
    FIELD(retries, 47, 5, 3),
    FIELD(pkey, 48, 0, 16),
    FIELD(mtu, 50, 0, 4),
    FIELD(rnr_retries, 50, 5, 3),
    FIELD(resends, 51, 0, 4),
    FIELD(srq, 51, 4, 1),
    FIELD(extended_transport, 51, 5, 3),
    FIELD(local_lid, 52, 0, 16),
    FIELD(remote_lid, 54, 0, 16),
    FIELD(flow_label, 88, 0, 20),
    FIELD(rate, 91, 2, 6),
    FIELD(traffic_class, 92, 0, 8),
    FIELD(hop_limit, 93, 0, 8),
    FIELD(service_level, 94, 0, 4),
    FIELD(subnet_local, 94, 4, 1),
    FIELD(ack_timeout, 95, 0, 5),
    {},
};

static const struct field mra_fields[] = {
    BOTH_IDS,
    FIELD(subject, 8, 0, 2),
    FIELD(local_response_time, 9, 0, 5),
    {},
};

static const struct field rej_fields[] = {
    BOTH_IDS,
    FIELD(subject, 8, 0, 2),
    FIELD(info_length, 9, 0, 7),
    FIELD(reason, 10, 0, 16),
    FIELD(guid, 12, 0, 64),
    {},
};

static const struct field rep_fields[] = {
    BOTH_IDS,
    FIELD(qpn, 12, 0, 24),
    FIELD(psn, 20, 0, 24),
    FIELD(responder_resources, 24, 0, 8),
    FIELD(initiator_depth, 25, 0, 8),
    FIELD(flow_control, 26, 7, 1),
    FIELD(rnr_retries, 27, 0, 3),
    FIELD(srq, 27, 3, 1),
    FIELD(guid, 28, 0, 64),
    PART(vendor_id, 15, 0, 8, 16),
    PART(vendor_id, 19, 0, 8, 8),
    PART(vendor_id, 23, 0, 8, 0),
    {},
};

static const struct field bare_fields[] = {BOTH_IDS, {}};
static const struct field dreq_fields[] = {BOTH_IDS, FIELD(qpn, 8, 0, 24), {}};

static const struct field sidr_req_fields[] = {
    FIELD(local_id, 0, 0, 32),
    FIELD(pkey, 4, 0, 16),
    FIELD(service, 8, 0, 64),
    {},
};

static const struct field sidr_rep_fields[] = {
    FIELD(remote_id, 0, 0, 32),   FIELD(reason, 4, 0, 8),
    FIELD(qpn, 8, 0, 24),         FIELD(service, 12, 0, 64),
    FIELD(qkey, 20, 0, 32),       PART(vendor_id, 6, 0, 16, 8),
    PART(vendor_id, 11, 0, 8, 0), {},
};

/* Private data ends each. */
static const struct layout {
    const struct field *fields;
    uint32_t data_size;
} layouts[] = {
    [MAD_REQ] = {req_fields, 92},
    [MAD_MRA] = {mra_fields, 222},
    [MAD_REJ] = {rej_fields, 148},
    [MAD_REP] = {rep_fields, 196},
    [MAD_RTU] = {bare_fields, 224},
    [MAD_DREQ] = {dreq_fields, 220},
    [MAD_DREP] = {bare_fields, 224},
    [MAD_SIDR_REQ] = {sidr_req_fields, 216},
    [MAD_SIDR_REP] = {sidr_rep_fields, 136},
};

uint32_t mad_data_size(enum mad_kind kind)
{
    return layouts[kind].data_size;
}

static uint64_t *member_of(const struct mad *mad, const struct field *field)
{
    return (uint64_t *)((uintptr_t)mad + field->member);
}

static void write_fields(const struct mad *mad, const struct field *field, uint8_t *bytes)
{
    for (; field->width; field++) {
        uint64_t value = *member_of(mad, field) >> field->shift;

        for (uint32_t bit = field->first_bit + field->width; bit-- > field->first_bit; value >>= 1)
            bytes[bit / 8] |= (value & 1) << (7 - bit % 8);
    }
}

static void read_fields(struct mad *mad, const struct field *field, const uint8_t *bytes)
{
    for (; field->width; field++) {
        uint64_t value = 0;

        for (uint32_t bit = field->first_bit; bit < (uint32_t)field->first_bit + field->width;
             bit++)
            value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
        *member_of(mad, field) |= value << field->shift;
    }
}

void mad_encode(const struct mad *mad, uint8_t bytes[MAD_SIZE])
{
    const struct layout *layout = &layouts[mad->kind];

    memset(bytes, 0, MAD_SIZE);
    memcpy(bytes, preamble, sizeof(preamble));
    write_fields(mad, header_fields, bytes);
    write_fields(mad, layout->fields, bytes);
    if (mad->kind == MAD_REQ) {
        memcpy(bytes + REQ_GIDS, &mad->local_gid, sizeof(struct gid));
        memcpy(bytes + REQ_GIDS + sizeof(struct gid), &mad->remote_gid, sizeof(struct gid));
    }
    memcpy(bytes + MAD_SIZE - layout->data_size, mad->data, layout->data_size);
}

bool mad_decode(struct mad *mad, const uint8_t bytes[MAD_SIZE])
{
    *mad = (struct mad){};
    read_fields(mad, header_fields, bytes);
    if (memcmp(bytes, preamble, sizeof(preamble)) != 0 || mad->kind < MAD_REQ ||
        mad->kind > MAD_SIDR_REP)
        return false;

    const struct layout *layout = &layouts[mad->kind];
    read_fields(mad, layout->fields, bytes);
    if (mad->kind == MAD_REQ) {
        memcpy(&mad->local_gid, bytes + REQ_GIDS, sizeof(struct gid));
        memcpy(&mad->remote_gid, bytes + REQ_GIDS + sizeof(struct gid), sizeof(struct gid));
    }
    memcpy(mad->data, bytes + MAD_SIZE - layout->data_size, layout->data_size);
    return true;
}

struct wire_ip_header {
    uint8_t version;
    uint8_t ip_version; /* in the high half */
    uint8_t port[2];
    struct gid addresses[2]; /* an IPv4 address has only zeros before it */
};

static_assert(sizeof(struct wire_ip_header) == MAD_IP_HEADER_SIZE, "no padding");

static void mark_as_ipv4(struct wire_ip_header *wire, uint8_t mark)
{
    for (size_t i = 0; i < ARRAY_SIZE(wire->addresses); i++) {
        memset(wire->addresses[i].bytes, 0, 10);
        memset(wire->addresses[i].bytes + 10, mark, 2);
    }
}

void mad_write_ip_header(struct mad *mad, const struct mad_ip_header *header)
{
    bool ipv4 = gid_is_ipv4(&header->destination);
    struct wire_ip_header wire = {
        .ip_version = (ipv4 ? 4 : 6) << 4,
        .port = {header->source_port >> 8, header->source_port & 0xff},
        .addresses = {header->source, header->destination},
    };

    if (ipv4)
        mark_as_ipv4(&wire, 0);
    memcpy(mad->data, &wire, sizeof(wire));
}

bool mad_read_ip_header(const struct mad *mad, struct mad_ip_header *header)
{
    struct wire_ip_header wire;

    memcpy(&wire, mad->data, sizeof(wire));
    if (wire.ip_version >> 4 == 4)
        mark_as_ipv4(&wire, 0xff);
    *header = (struct mad_ip_header){wire.addresses[0], wire.addresses[1],
                                     wire.port[0] << 8 | wire.port[1]};
    return !wire.version && (wire.ip_version >> 4 == 4 || wire.ip_version >> 4 == 6);
}

enum mad_reason mad_lookup_status(enum mad_reason reason)
{
    switch (reason) {
    case REJ_INVALID_SERVICE:
        return SIDR_UNSUPPORTED;
    case REJ_NO_RESOURCES:
        return SIDR_NO_QP;
    case REJ_INVALID_GID:
        return SIDR_REDIRECT;
    default:
        return SIDR_REJECTED;
    }
}

bool mad_refuses_for(const struct mad *mad, enum mad_reason reason)
{
    if (mad->kind == MAD_SIDR_REP)
        return mad->reason == mad_lookup_status(reason);
    return mad->kind == MAD_REJ && mad->reason == reason;
}
