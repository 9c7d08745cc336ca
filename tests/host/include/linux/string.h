/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The C library has all that the engine needs. */
#ifndef HOST_LINUX_STRING_H
#define HOST_LINUX_STRING_H

#include <string.h>

#endif /* HOST_LINUX_STRING_H */
