/* Shared words behind store buffers. A thread's stores wait in its buffer, and leave it in any
 * order that C's relaxed and release stores allow, so a model that needs x86's order fails. Loads
 * are never reordered.
 *
 * A model defines THREADS, WORDS, BUFFERED (the most stores that wait, 2 or 5) and
 * on_visible(word), and includes this before its processes. Each of those has a variable `me`. */

#define BARRIER WORDS

typedef Buffer {
    byte count;
    byte word[BUFFERED];
    byte value[BUFFERED];
    bool releases[BUFFERED]
}

byte memory[WORDS + 1];
Buffer buffers[THREADS];
byte at;

#define is_drained(thread) (buffers[thread].count == 0)
#define mine buffers[me]

inline put(which, new, is_release)
{
    d_step {
        mine.count < BUFFERED;
        mine.word[mine.count] = which;
        mine.value[mine.count] = new;
        mine.releases[mine.count] = is_release;
        mine.count++
    }
}

#define store(which, new) put(which, new, false)
#define store_release(which, new) put(which, new, true)
#define release_fence() put(BARRIER, 0, true)
#define full_fence() is_drained(me)

inline load(into, which)
{
    d_step {
        into = memory[which];
        for (at : 0 .. mine.count - 1) {
            if
            :: mine.word[at] == which -> into = mine.value[at]
            :: else
            fi
        };
        at = 0
    }
}

#define may_pass(nth, earlier) \
    (earlier >= nth || (mine.word[earlier % BUFFERED] != BARRIER && \
                        mine.word[earlier % BUFFERED] != mine.word[nth]))

/* Makes the nth store of a thread visible, unless it has to wait for an earlier one. */
inline drain(nth)
{
    d_step {
        nth < mine.count &&
            (nth == 0 || (!mine.releases[nth] && may_pass(nth, 0) && may_pass(nth, 1) &&
                          may_pass(nth, 2) && may_pass(nth, 3)));
        memory[mine.word[nth]] = mine.value[nth];
        on_visible(mine.word[nth]);
        mine.count--;
        for (at : nth .. mine.count - 1) {
            mine.word[at] = mine.word[at + 1];
            mine.value[at] = mine.value[at + 1];
            mine.releases[at] = mine.releases[at + 1]
        };
        mine.word[mine.count] = 0;
        mine.value[mine.count] = 0;
        mine.releases[mine.count] = false;
        at = 0
    }
}

active [THREADS] proctype processor()
{
    byte me = _pid;
end:
    do
    :: drain(0)
    :: drain(1)
#if BUFFERED > 2
    :: drain(2)
    :: drain(3)
    :: drain(4)
#endif
    od
}
