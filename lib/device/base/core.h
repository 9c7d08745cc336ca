// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The core, for C++.
#pragma once

#include <linux/stddef.h>
#include <weft/commands.h>

#include <cstring>

extern "C" {
#include "core/ib/bypass.h"
#include "core/ib/train.h"
#include "core/inject/delay_line.h"
#include "core/inject/queues.h"
#include "core/journal.h"
#include "core/poll.h"
#include "core/queue/attributes.h"
#include "core/queue/cq.h"
#include "core/queue/explain.h"
#include "core/queue/key.h"
#include "core/queue/layout.h"
#include "core/queue/srq.h"
#include "core/wire/batch.h"
#include "core/wire/hello.h"
}

// C++ and its libraries have their own uses for these names.
#undef barrier
#undef clamp
#undef fallthrough
#undef max
#undef min
#undef noinline
