/* Datagrams from another host: real traffic that the input meddles with, and forgeries. */
#include "forgery.h"
#include "input.h"
#include "program.h"
#include "targets.h"
#include "wire.h"

/* A little more than any MTU. */
#define LONGEST_FORGERY 4200

static void forge(const struct end *from, enum pairing pairing)
{
    uint8_t data[LONGEST_FORGERY] = {};
    struct route route = route_from(from, false);
    struct headers headers = {.packet = take_packet(from, pairing, sizeof(data))};
    struct packet *packet = &headers.packet;

    if (take_seldom())
        headers.own_opcode = OPCODE_SRD_DATA + take_below(4);
    headers.acknowledges = packet->op >= PACKET_READ_REFUSAL;
    headers.verdict.kind = take_below(VERDICT_FAILED + 1);
    if (from->peer->srqs[XRC])
        headers.srq_number = from->peer->srqs[XRC]->target.number + take_error();
    /* These have all that they carry in their headers. */
    if (packet->op == PACKET_FLUSH ||
        (packet->op >= PACKET_READ && packet->op != PACKET_READ_RESPONSE))
        packet->length = 0;
    take_head(data, packet->length);
    wire_forge(&route, &headers, data);
}

void fuzz_roce(void)
{
    ends_open(false, true);
    while (input_left()) {
        uint32_t choice = take_below(8);
        const struct end *from = take_end();

        if (choice == 7)
            forge(from, take_pairing());
        else if (choice >= 5)
            wire_meddle();
        else
            program_step();
    }
    program_settle();
    ends_close();
}
