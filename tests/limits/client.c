/* Uses every way in which two processes meet, and checks the data.
 *
 *   client both        forks its own peer
 *   client endless     the same, until it is killed
 *   client requester   has a socket as its standard input, with a `client responder` behind it */
#include "support/cm.h"

static void exercise(void)
{
    struct endpoint *self = endpoint_connect(SETUP());

    transfer(self, IBV_WR_SEND, MIB);
    transfer(self, IBV_WR_RDMA_READ, MIB);
    /* All but the first may take the shortcut. */
    for (uint32_t length = 1; length <= 16; length++)
        transfer(self, IBV_WR_RDMA_WRITE, length);
    exercise_atomics(self, 0);
    transfer(endpoint_connect(SETUP(.type = IBV_QPT_UD)), IBV_WR_SEND, 100);

    struct rdma_cm_id *id = connection();
    expect_working(id->qp);
    hang_up(id);
    barrier();
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    bool responds = !strcmp(mode, "responder");

    watch_process();
    if (responds || !strcmp(mode, "requester")) {
        peer_adopt(STDIN_FILENO, responds);
    } else {
        assert_true(!strcmp(mode, "both") || !strcmp(mode, "endless"));
        peer_fork(exercise);
    }
    exercise();
    if (!strcmp(mode, "endless"))
        await_death();
    peer_join_all();
    return EXIT_SUCCESS;
}
