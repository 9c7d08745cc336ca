/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Loads and stores of either byte order, at any address. */
#ifndef WEFT_CORE_SHIM_LINUX_UNALIGNED_H
#define WEFT_CORE_SHIM_LINUX_UNALIGNED_H

#include <endian.h>
#include <linux/types.h>
#include <string.h>

#define cpu_to_be32	htobe32
#define be32_to_cpu	be32toh

#define DEFINE_UNALIGNED(order, bits)						\
static inline u##bits get_unaligned_##order##bits(const void *at)		\
{										\
	u##bits value;								\
										\
	memcpy(&value, at, sizeof(value));					\
	return order##bits##toh(value);						\
}										\
										\
static inline void put_unaligned_##order##bits(u##bits value, void *at)		\
{										\
	value = hto##order##bits(value);					\
	memcpy(at, &value, sizeof(value));					\
}

DEFINE_UNALIGNED(be, 16)
DEFINE_UNALIGNED(be, 32)
DEFINE_UNALIGNED(be, 64)
DEFINE_UNALIGNED(le, 32)
DEFINE_UNALIGNED(le, 64)

#endif /* WEFT_CORE_SHIM_LINUX_UNALIGNED_H */
