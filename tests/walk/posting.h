/* Making up requests, logging them and posting them. */
#pragma once

#include "end.h"

/* Each returns false if the model has no room for it. */
bool post_request(struct end *end);
bool post_flawed_request(struct end *end);
bool post_receive(struct end *end);
