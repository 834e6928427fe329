/* What stands between a context's transport and its links when the user asks for it: injected
 * faults (sabotage.h), and capture. */
#pragma once

struct context;

/* Reads the settings. Logs the cause and returns -EINVAL if they are wrong. */
int taps_read_settings(void);

/* The rest need the lane's lock. */

/* The lane has just started. If this fails, taps_stop() must follow. */
int taps_start(struct context *context);
/* It sends nothing, so a forked child may call it. Harmless on a lane that is not started. */
void taps_stop(struct context *context);
