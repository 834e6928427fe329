/* The fabric's locks keep other processes off a port, and the agent's table keeps this one off. */
#include <unistd.h>

#include "base/log.h"
#include "base/system.h"
#include "cm/agent.h"
#include "link/fabric_dir.h"
#include "link/local/ports.h"

/* Linux's defaults. */
#define FIRST_UNPRIVILEGED_PORT 1024
#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS 28232

static struct cm_id *id_at(struct list *node)
{
    return container_of(node, struct cm_id, port_node);
}

static struct list *bucket_of(struct agent *agent, struct link_service service)
{
    return &agent->by_port[service.id % AGENT_BUCKETS];
}

static struct link_service whole_port(enum cm_space space, uint16_t port)
{
    return (struct link_service){.id = cm_service_id(space, port), .family = LINK_FAMILIES};
}

/* As a request names it. */
static struct link_service service_of(const struct cm_id *id)
{
    const struct cm_address *address = &id->facts.local;
    struct link_service service = whole_port(id->facts.space, address->port);
    bool one_family =
        id->options.has_one_family ? id->options.one_family : address->family == AF_INET;

    if (address_is_any(address) && !one_family)
        return service;
    service.address = address_is_any(address) ? 0 : gid_digest(&address->gid);
    if (address->family == CM_AF_IB)
        service.family = LINK_GID;
    else
        service.family = gid_is_ipv4(&address->gid) ? LINK_IPV4 : LINK_IPV6;
    return service;
}

/* Another of this process's bindings that overlaps, and may not. */
static struct cm_id *find_rival(struct cm_id *id, struct link_service service, bool shared)
{
    list_for_each (node, bucket_of(id->agent, service)) {
        struct cm_id *other = id_at(node);

        if (other != id && ports_overlap(other->binding, service) &&
            !(shared && other->options.reuses_address))
            return other;
    }
    return nullptr;
}

static int hold(struct cm_id *id, struct link_service service, bool shared)
{
    const struct cm_id *rival = find_rival(id, service, shared);

    if (rival)
        return service.address && rival->binding.address ? -EADDRINUSE : -EADDRNOTAVAIL;
    return ports_bind(id->agent->port_locks, service, shared);
}

/* A client's wildcard takes whole ports, in rising order, so that the kernel merges their locks. */
static int hold_ephemeral(struct cm_id *id)
{
    bool whole = address_is_any(&id->facts.local) && !id->options.has_one_family;

    for (uint32_t tries = 0; tries < EPHEMERAL_PORTS; tries++) {
        id->agent->next_port = (id->agent->next_port + 1) % EPHEMERAL_PORTS;
        id->facts.local.port = FIRST_EPHEMERAL_PORT + id->agent->next_port;
        id->binding = whole ? whole_port(id->facts.space, id->facts.local.port) : service_of(id);

        int error = hold(id, id->binding, false);
        if (!error && id->options.reuses_address)
            error = hold(id, id->binding, true);
        if (error != -EADDRNOTAVAIL && error != -EADDRINUSE)
            return error;
    }
    return -EADDRNOTAVAIL;
}

static void take_again(struct cm_id *id)
{
    int locks = id->agent->port_locks;
    int error = ports_bind(locks, id->binding, id->options.reuses_address);

    if (!error && id->state == STATE_LISTENING)
        error = ports_listen(locks, service_of(id), id->agent->number);
    if (error && !id->displaced)
        log_line("the fabric directory was deleted, and port %u cannot be taken again yet: %s",
                 id->facts.local.port, strerror(-error));
    id->displaced = error;
    id->agent->has_displaced |= id->displaced;
}

void bindings_restore(struct agent *agent)
{
    int locks = fabric_file_is_deleted(agent->port_locks)
                    ? ports_open(agent->context->device->link.fabric)
                    : -1;

    if (locks >= 0) {
        close_if_open(agent->port_locks);
        agent->port_locks = locks;
    } else if (!agent->has_displaced) {
        return;
    }
    agent->has_displaced = false;
    for (size_t i = 0; i < AGENT_BUCKETS; i++)
        list_for_each (node, &agent->by_port[i])
            if (locks >= 0 || id_at(node)->displaced)
                take_again(id_at(node));
}

int binding_take(struct cm_id *id)
{
    struct agent *agent = id->agent;
    uint16_t port = id->facts.local.port;

    if (port && port < FIRST_UNPRIVILEGED_PORT && geteuid())
        return -EACCES;
    bindings_restore(agent);
    if (agent->port_locks < 0)
        agent->port_locks = ports_open(agent->context->device->link.fabric);
    if (agent->port_locks < 0)
        return agent->port_locks;

    id->binding = service_of(id);
    int error = port ? hold(id, id->binding, id->options.reuses_address) : hold_ephemeral(id);
    if (!error)
        list_append(bucket_of(agent, id->binding), &id->port_node);
    return error;
}

int binding_listen(struct cm_id *id)
{
    struct link_service service = service_of(id);
    int error = hold(id, service, false);

    if (error)
        return error;
    /* An option may have widened it since the binding. */
    if (service.family == LINK_FAMILIES)
        id->binding = service;
    id->options.reuses_address = false;
    return ports_listen(id->agent->port_locks, service, id->agent->number);
}

void binding_release(struct cm_id *id)
{
    struct link_service port = whole_port(id->facts.space, id->facts.local.port);
    int locks = id->agent->port_locks;

    if (!list_linked(&id->port_node))
        return;
    list_remove(&id->port_node);
    if (id->state == STATE_LISTENING)
        ports_listen(locks, service_of(id), 0);
    if (!find_rival(id, port, false))
        ports_unbind(locks, port);
    else if (!find_rival(id, id->binding, false))
        ports_unbind(locks, id->binding);
}

struct cm_id *binding_find_listener(struct agent *agent, struct link_service service)
{
    list_for_each (node, bucket_of(agent, service))
        if (id_at(node)->state == STATE_LISTENING && id_at(node)->binding.id == service.id &&
            ports_overlap(service_of(id_at(node)), service))
            return id_at(node);
    return nullptr;
}
