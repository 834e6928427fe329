/* Everything that a test program needs. tests/verbs/README.md shows how the parts fit. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "endpoint.h"
#include "expect.h"
#include "objects.h"
#include "pattern.h"
#include "peer.h"
#include "post.h"
#include "runner.h"
#include "thread.h"
#include "transfer.h"
