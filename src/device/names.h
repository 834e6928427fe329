/* What verbs call things, for messages. */
#pragma once

#include "base/explain.h"
#include "device/objects/object.h"
#include "transport/queue_pair.h"

const char *name_of_state(uint32_t state);
/* Of packet flags, which may have PACKET_XRC. */
const char *name_of_service(uint32_t flags);
const char *name_of_work(uint32_t op);
/* As in IBV_ACCESS_LOCAL_WRITE|IBV_ACCESS_REMOTE_READ, or "0". */
struct phrase name_of_access(uint32_t access);
/* As in IBV_QP_STATE|IBV_QP_AV. */
struct phrase name_of_qp_attributes(uint32_t mask);
struct phrase name_of_send_flags(uint32_t flags);
const char *name_of_kind(enum object_kind kind);
/* A QP or WQ by its number, a region or window by its key, and the rest by their handles. */
struct phrase name_of_object(const struct object *object);
/* The same, from that number. */
struct phrase name_by_number(enum object_kind kind, uint32_t number);
