/* The wire can send a long train without copying it, but does not say when it has finished with the
 * memory. The peer's progress does, of packets that have gone only once. So RC's long trains are
 * built in slots, which stay on loan until then, or for good if there is any doubt. */
#include "link/roce/state.h"

/* Fresh memory costs about as much as copying one train for each slot. */
#define REFUSALS_TO_RENEW 1024

static_assert(LOAN_SLOTS <= 32, "a channel has a bit for each");

static bool psn_precedes(uint32_t a, uint32_t b)
{
    const unsigned spare_bits = 8;

    return precedes(a << spare_bits, b << spare_bits);
}

static enum stream stream_of(const struct packet *packet)
{
    return packet->op < PACKET_READ_RESPONSE ? REQUESTS : RESPONSES;
}

static COLD void renew(struct roce_state *roce)
{
    struct loans *loans = &roce->loans;

    for (const struct loan *loan = loans->each; loan < loans->each + LOAN_SLOTS; loan++)
        if (loan->channel)
            loan->channel->loans = 0;
    *loans = (struct loans){.memory = roce->options.wire->renew_slots(roce->options.wire),
                            .refusals_left = REFUSALS_TO_RENEW};
}

/* A slot serves only one host, so that a false acknowledgement cannot show it another's data. */
static struct loan *find_slot(struct loans *loans, const struct gid *host)
{
    for (struct loan *loan = loans->each; loans->memory && loan < loans->each + LOAN_SLOTS; loan++)
        if (loan->state == SLOT_UNUSED ||
            (loan->state == SLOT_RETURNED && gids_equal(&loan->host, host)))
            return loan;
    return nullptr;
}

struct loan *loan_begin(struct channel *channel, const struct packet *first)
{
    struct roce_state *roce = channel->roce;
    struct loans *loans = &roce->loans;
    const struct gid *host = &channel->connection.route.destination;
    struct loan *loan = find_slot(loans, host);

    /* Trains that have yet to leave may be in the old slots. */
    if (unlikely(!loan) && !loans->refusals_left && !roce->outbox.lent_trains) {
        renew(roce);
        loan = find_slot(loans, host);
    }
    if (unlikely(!loan)) {
        loans->refusals_left -= loans->refusals_left > 0;
        return nullptr;
    }

    size_t slot = loan - loans->each;
    *loan = (struct loan){.channel = channel,
                          .bytes = loans->memory + slot * SLOT_BYTES,
                          .host = *host,
                          .state = SLOT_LENT,
                          .stream = stream_of(first),
                          .first_psn = first->psn};
    channel->loans |= 1U << slot;
    return loan;
}

/* Nothing that the channel hears will now end it. */
static void part_with(struct channel *channel, uint32_t slot)
{
    channel->roce->loans.each[slot].channel = nullptr;
    channel->loans &= ~(1U << slot);
}

/* An acknowledgement could be for the repetition, with the first still on its way. */
static COLD void note_repetition(struct channel *channel, const struct packet *packet)
{
    for (uint32_t left = channel->loans; left; left &= left - 1) {
        const struct loan *loan = &channel->roce->loans.each[__builtin_ctz(left)];

        if (loan->stream == stream_of(packet) && !psn_precedes(packet->psn, loan->first_psn) &&
            !psn_precedes(loan->last_psn, packet->psn))
            part_with(channel, __builtin_ctz(left));
    }
}

bool loans_note_packet(struct channel *channel, const struct packet *packet)
{
    enum stream stream = stream_of(packet);

    if (!(packet->flags & PACKET_RC))
        return false;
    if (channel->sent[stream].any &&
        unlikely(!psn_precedes(channel->sent[stream].newest_psn, packet->psn))) {
        note_repetition(channel, packet);
        return false;
    }
    channel->sent[stream].any = true;
    channel->sent[stream].newest_psn = packet->psn;
    return true;
}

bool loan_takes(const struct loan *loan, const struct channel *channel, const struct packet *packet)
{
    return loan->channel == channel && loan->stream == stream_of(packet);
}

void loan_extend(struct loan *loan, uint32_t psn)
{
    loan->last_psn = psn;
    loan->fetches = loan->channel->fetches;
}

static void take_back(struct channel *channel, uint32_t slot)
{
    channel->roce->loans.each[slot].state = SLOT_RETURNED;
    part_with(channel, slot);
}

void loans_note_acknowledgement(struct channel *channel, uint32_t psn)
{
    if (psn_precedes(channel->sent[REQUESTS].newest_psn, psn))
        return;
    for (uint32_t left = channel->loans; left; left &= left - 1) {
        const struct loan *loan = &channel->roce->loans.each[__builtin_ctz(left)];

        if (loan->stream == REQUESTS && !psn_precedes(psn, loan->last_psn))
            take_back(channel, __builtin_ctz(left));
    }
}

/* A requester may have only so many outstanding, so a new one vouches for an old response. */
void loans_note_fetch(struct channel *channel)
{
    channel->fetches++;
    for (uint32_t left = channel->loans; left; left &= left - 1) {
        const struct loan *loan = &channel->roce->loans.each[__builtin_ctz(left)];

        if (loan->stream == RESPONSES && channel->fetches - loan->fetches > MAX_FETCHES)
            take_back(channel, __builtin_ctz(left));
    }
}

void loans_write_off(struct channel *channel)
{
    while (channel->loans)
        part_with(channel, __builtin_ctz(channel->loans));
}
