/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The C library has nearly all that the engine needs. */
#ifndef HOST_LINUX_STRING_H
#define HOST_LINUX_STRING_H

#include <string.h>

#define memset_after(object, value, member)	\
	fill_between(&(object)->member + 1, (object) + 1, value)

static inline void fill_between(void *start, const void *end, int value)
{
	memset(start, value, (const char *)end - (char *)start);
}

#endif /* HOST_LINUX_STRING_H */
