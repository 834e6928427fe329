/* QP 1. A host has one, and many processes share it: a request goes to whoever listens for its
 * service, and any other datagram to whoever made the communication identifier that it names. */
#pragma once

#include "link/link.h"
#include "transport/management/mad.h"

/* The connection manager, in the one lane of a process that has it. */
struct management_client {
    void (*receive)(struct management_client *client, const struct route *route,
                    const struct mad *mad);
    /* As in struct link_sink. */
    void (*gone)(struct management_client *client, uint64_t owner);
    void (*exiting)(struct management_client *client);
    /* Now and then, in case its ports have been deleted with the fabric directory. */
    void (*restore)(struct management_client *client);
};

struct transport;

/* The services that a request could be for, best first. Returns how many. */
uint32_t management_services(const struct route *route, const struct mad *request,
                             struct link_service services[2]);
/* A number that leads to whoever the datagram is for, or 0. */
uint32_t management_addressee(struct transport *transport, const struct route *route,
                              const struct mad *mad);
/* If `addressee` leads to nobody, the datagram is turned away. */
void management_send(struct transport *transport, const struct route *route, const struct mad *mad,
                     uint32_t addressee);
/* Answers a datagram that is for no listener or connection, if its kind has an answer. */
void management_turn_away(struct transport *transport, const struct route *route,
                          const struct mad *mad);
