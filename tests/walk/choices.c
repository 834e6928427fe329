#include "choices.h"

#include "dice.h"

#define RC (1U << IBV_QPT_RC)
#define UC (1U << IBV_QPT_UC)
#define UD (1U << IBV_QPT_UD)

/* The longer its requests, the fewer a bond has, so that no row takes all the time. */
static const struct {
    uint32_t weight;
    struct terms terms;
} shapes[] = {
    {12, {IBV_QPT_RC, IBV_MTU_4096, 200, 64, 2000}},
    {12, {IBV_QPT_RC, IBV_MTU_256, 2000, 1, 300}},
    {16, {IBV_QPT_RC, IBV_MTU_1024, 17 * KIB, 8, 400}},
    {10, {IBV_QPT_RC, IBV_MTU_2048, SRQ_LONGEST, 16, 200}},
    {4, {IBV_QPT_RC, IBV_MTU_4096, 300 * KIB, 4, 60}},
    {1, {IBV_QPT_RC, IBV_MTU_4096, 3 * MIB, 2, 20}},
    {5, {IBV_QPT_UC, IBV_MTU_512, 2000, 32, 600}},
    {5, {IBV_QPT_UC, IBV_MTU_4096, SRQ_LONGEST, 8, 200}},
    {1, {IBV_QPT_UC, IBV_MTU_4096, MIB, 2, 20}},
    {10, {IBV_QPT_UD, IBV_MTU_4096, MTU, 32, 600}},
};

static const struct operation {
    uint32_t weight;
    unsigned types;
    enum ibv_wr_opcode opcode;
    enum flaw flaw;
} sound_operations[] =
    {
        {4, RC | UC | UD, IBV_WR_SEND},
        {2, RC | UC | UD, IBV_WR_SEND_WITH_IMM},
        {5, RC | UC, IBV_WR_RDMA_WRITE},
        {2, RC | UC, IBV_WR_RDMA_WRITE_WITH_IMM},
        {3, RC, IBV_WR_RDMA_READ},
        {1, RC, IBV_WR_ATOMIC_CMP_AND_SWP},
        {1, RC, IBV_WR_ATOMIC_FETCH_AND_ADD},
},
  flawed_operations[] = {
      {1, RC | UC | UD, IBV_WR_SEND, BAD_LKEY},
      {1, RC | UC, IBV_WR_RDMA_WRITE, BAD_LKEY},
      {1, RC, IBV_WR_RDMA_READ, BAD_LKEY},
      {1, UC | UD, IBV_WR_RDMA_READ, BAD_OPCODE},
      {1, UD, IBV_WR_SEND, OVER_THE_MTU},
      {1, RC | UC, IBV_WR_RDMA_WRITE, BAD_RKEY},
      {1, RC | UC, IBV_WR_RDMA_WRITE_WITH_IMM, BAD_RKEY},
      {1, RC, IBV_WR_RDMA_READ, BAD_RKEY},
      {1, RC, IBV_WR_ATOMIC_FETCH_AND_ADD, BAD_RKEY},
      {1, RC | UC, IBV_WR_RDMA_WRITE, OUT_OF_RANGE},
      {1, RC, IBV_WR_RDMA_READ, OUT_OF_RANGE},
      {1, RC | UC, IBV_WR_RDMA_WRITE, READ_ONLY_TARGET},
      {1, RC, IBV_WR_ATOMIC_CMP_AND_SWP, MISALIGNED},
      {2, RC | UC, IBV_WR_SEND, TOO_LONG},
      {1, UD, IBV_WR_SEND, BAD_QKEY},
};

struct terms choose_terms(void)
{
    return ROLL_ROW(shapes)->terms;
}

static bool suits(const struct end *end, const struct operation *operation)
{
    bool slot_is_free = end->mine->posted - end->theirs->audited < end->bond->terms.depth;
    const struct request request = {operation->opcode};

    /* An extended QP refuses at once what it was not created for. */
    return (operation->types & 1U << end->bond->terms.type) &&
           (slot_is_free || operation->flaw || !is_write(&request)) &&
           (operation->flaw != BAD_OPCODE || !end->qp.endpoint->extended);
}

static uint32_t choose_length(const struct end *end, const struct operation *operation)
{
    if (is_atomic(operation->opcode))
        return sizeof(uint64_t);
    if (operation->flaw == TOO_LONG)
        return end->theirs->longest_receive + 1;
    if (operation->flaw == OVER_THE_MTU)
        return MTU + 1;

    uint32_t longest = end->bond->terms.longest;
    /* Only long messages fill the link, and can be cut off in the middle. */
    uint32_t length =
        longest >= SRQ_LONGEST && one_in(2) ? longest - roll_size(longest) : roll_size(longest);
    /* An empty request has no key to be wrong. */
    return operation->flaw && !length ? 1 : length;
}

static struct request flesh_out(const struct end *end, const struct operation *operation)
{
    struct request request = {
        .opcode = operation->opcode,
        .flaw = operation->flaw,
        .flags = (one_in(3) ? 0 : IBV_SEND_SIGNALED) | (one_in(16) ? IBV_SEND_FENCE : 0),
        .length = choose_length(end, operation),
        .lead = is_atomic(operation->opcode) ? 0 : roll(MAX_LEAD),
        .word_before = end->sends.word,
        .word_after = end->sends.word,
    };

    request.source = roll(LIBRARY_BYTES - request.length);
    if (is_atomic(request.opcode) && !request.flaw && !one_in(4))
        request.word_after = roll_word();
    if (is_fetch(&request))
        return request;
    if (request.length <= INLINE_BYTES && !request.flaw && one_in(3))
        request.flags |= IBV_SEND_INLINE;
    else
        request.from_library = request.length > end->bond->terms.longest || one_in(4);
    request.read_back = is_write(&request) && is_reliable(end) && !request.flaw && one_in(8);
    return request;
}

bool owes_read_back(const struct end *end)
{
    return end->mine->posted && my_request(end, end->mine->posted - 1)->read_back;
}

static struct request read_back(const struct end *end)
{
    struct request request = *my_request(end, end->mine->posted - 1);

    request.opcode = IBV_WR_RDMA_READ;
    request.flags = IBV_SEND_SIGNALED;
    request.from_library = request.read_back = false;
    request.reads_back = true;
    return request;
}

struct request choose_request(const struct end *end)
{
    static const struct operation write = {1, RC | UC, IBV_WR_RDMA_WRITE};
    const struct operation *operation = &write;

    if (owes_read_back(end))
        return read_back(end);
    if (!end->one_by_one || one_in(8) || !suits(end, operation)) {
        do
            operation = ROLL_ROW(sound_operations);
        while (!suits(end, operation));
    }
    return flesh_out(end, operation);
}

struct request choose_flawed_request(const struct end *end)
{
    const struct operation *operation;

    do
        operation = ROLL_ROW(flawed_operations);
    while (!suits(end, operation));
    return flesh_out(end, operation);
}
