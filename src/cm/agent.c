#include "cm/agent.h"

#include "base/pages.h"
#include "base/system.h"
#include "device/registry.h"

/* Taken before the locks of registry.c. */
static pthread_mutex_t agent_lock = PTHREAD_MUTEX_INITIALIZER;
static struct agent *latest;

static void receive(struct management_client *client, const struct route *route,
                    const struct mad *mad)
{
    struct agent *agent = container_of(client, struct agent, client);
    struct cm_id *id = exchange_find(agent, route, mad);

    if (id && exchange_tries_again(id, mad))
        return;
    if (id)
        connection_receive(id, mad);
    else if (mad->kind == MAD_REQ || mad->kind == MAD_SIDR_REQ)
        request_receive(agent, route, mad);
    else
        management_turn_away(agent_transport(agent), route, mad);
}

static void gone(struct management_client *client, uint64_t owner)
{
    struct agent *agent = container_of(client, struct agent, client);

    for (size_t i = 0; i < AGENT_BUCKETS && agent->connections; i++) {
        list_for_each (node, &agent->by_local_id[i]) {
            struct cm_id *id = container_of(node, struct cm_id, exchange.local_node);

            if (id->exchange.peer == owner)
                connection_lose_peer(id);
        }
    }
}

/* Local peers see for themselves that we are gone. */
static void exiting(struct management_client *client)
{
    struct agent *agent = container_of(client, struct agent, client);

    for (size_t i = 0; i < AGENT_BUCKETS && agent->connections; i++) {
        list_for_each (node, &agent->by_local_id[i]) {
            struct cm_id *id = container_of(node, struct cm_id, exchange.local_node);

            if (id->facts.route.remote)
                connection_abandon(id);
        }
    }
}

static void restore(struct management_client *client)
{
    bindings_restore(container_of(client, struct agent, client));
}

static void before_fork(void)
{
    pthread_mutex_lock(&agent_lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&agent_lock);
}

/* Or the child would keep the ports of a parent that has died. */
static void after_fork_in_child(void)
{
    if (latest) {
        close_if_open(latest->port_locks);
        latest->port_locks = -1;
    }
    after_fork();
}

static void prepare_process(void)
{
    /* First, so that fork() takes our lock before theirs. */
    registry_prepare();
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

static int open_devices(struct agent *agent)
{
    const struct device *devices;
    int count = devices_list(&devices);
    const struct device *first = nullptr;

    for (int i = 0; i < count; i++) {
        if (!(devices[i].model->services & SERVICES_CONNECTED))
            continue;

        int error = port_init(&agent->ports[i], &devices[i]);
        if (error)
            return error;
        first = first ? first : &devices[i];
    }
    return count < 0 ? -ENODEV : context_open(first ? first : devices, &agent->context);
}

static int create(void)
{
    struct agent *agent = pages_alloc(sizeof(*agent));
    int error = agent ? open_devices(agent) : -ENOMEM;

    if (error) {
        pages_free(agent, sizeof(*agent));
        return error;
    }
    agent->client = (struct management_client){
        .receive = receive, .gone = gone, .exiting = exiting, .restore = restore};
    agent->port_locks = -1;
    agent->next_port = (uint16_t)random_u64();
    agent->ids_made = (uint32_t)random_u64();
    agent->inherited = latest;
    for (size_t i = 0; i < AGENT_BUCKETS; i++) {
        list_init(&agent->by_port[i]);
        list_init(&agent->by_local_id[i]);
        list_init(&agent->by_remote_id[i]);
    }
    agent_transport(agent)->management = &agent->client;
    latest = agent;
    return 0;
}

int agent_get(struct agent **agent)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare_process);
    pthread_mutex_lock(&agent_lock);
    int error = latest && !latest->context->inherited ? 0 : create();
    *agent = latest;
    pthread_mutex_unlock(&agent_lock);
    return error;
}

static int claim_number(struct agent *agent)
{
    HOLD_LANE(&agent->context->lane);
    int number = agent->number ? (int)agent->number : lane_claim_numbers(held_lane);

    if (number < 0)
        return number;
    agent->number = number;
    return 0;
}

int agent_join_fabric(struct agent *agent)
{
    int error = agent->context->inherited ? -EACCES : context_start(agent->context);

    return error ? error : claim_number(agent);
}
