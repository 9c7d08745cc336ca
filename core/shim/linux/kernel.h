/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The odds and ends that the core takes from this header. */
#ifndef WEFT_CORE_SHIM_LINUX_KERNEL_H
#define WEFT_CORE_SHIM_LINUX_KERNEL_H

#include <linux/minmax.h>
#include <linux/types.h>

#define U64_MAX		UINT64_MAX

#define NSEC_PER_USEC	1000L
#define NSEC_PER_MSEC	1000000L
#define NSEC_PER_SEC	1000000000L

#define likely(truth)		__builtin_expect(!!(truth), 1)
#define unlikely(truth)		__builtin_expect(!!(truth), 0)
#define noinline		__attribute((__noinline__))
#define __flatten		__attribute((__flatten__))
#define fallthrough		__attribute((__fallthrough__))
#define ALIGN(size, unit)	({ size_t _mask = (unit) - 1; ((size) + _mask) & ~_mask; })
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define container_of(part, type, member)	((type *)((char *)(part) - offsetof(type, member)))

#endif /* WEFT_CORE_SHIM_LINUX_KERNEL_H */
