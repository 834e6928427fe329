/* Moves the terms of a connection, and its private data, into and out of messages. */
#include <string.h>

#include "cm/agent.h"

#define MAX_RETRIES 7

int terms_write(const struct cm_terms *terms, uint32_t offset, struct mad *mad)
{
    if (offset + terms->data_length > mad_data_size(mad->kind))
        return -EINVAL;
    mad->qpn = terms->qpn & QPN_MASK;
    mad->vendor_id = terms->vendor_id;
    mad->vendor_options = terms->vendor_options;
    mad->responder_resources = terms->responder_resources;
    mad->initiator_depth = terms->initiator_depth;
    mad->flow_control = !!terms->flow_control;
    mad->retries = min_u32(terms->retries, MAX_RETRIES);
    mad->rnr_retries = min_u32(terms->rnr_retries, MAX_RETRIES);
    mad->srq = !!terms->srq;
    memcpy(mad->data + offset, terms->data, terms->data_length);
    return 0;
}

/* The length is never sent, so the program gets all of the field. */
void terms_read(struct cm_terms *terms, uint32_t offset, const struct mad *mad)
{
    *terms = (struct cm_terms){
        .qpn = mad->qpn,
        .qkey = mad->qkey,
        .vendor_id = mad->vendor_id,
        .vendor_options = mad->vendor_options,
        .responder_resources = mad->initiator_depth,
        .initiator_depth = mad->responder_resources,
        .flow_control = mad->flow_control,
        .retries = mad->retries,
        .rnr_retries = mad->rnr_retries,
        .srq = mad->srq,
        .data_length = mad_data_size(mad->kind) - offset,
    };
    memcpy(terms->data, mad->data + offset, terms->data_length);
}

void terms_agree(struct cm_facts *facts, const struct mad *mad)
{
    facts->negotiated = true;
    facts->remote_qpn = mad->qpn;
    facts->send_psn = mad->psn;
    facts->responder_resources = mad->initiator_depth;
    facts->initiator_depth = mad->responder_resources;
    facts->rnr_retries = mad->rnr_retries;
}
