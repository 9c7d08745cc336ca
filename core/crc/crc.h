/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * CRC-32 as crc32_le() computes it, and CRC-32C as crc32c() does, with no inversion on
 * the way in or out. In the module, the vector routines need an FPU section.
 */
#ifndef WEFT_CORE_CRC_CRC_H
#define WEFT_CORE_CRC_CRC_H

#include <linux/crc32.h>
#include <linux/crc32c.h>
#include <linux/string.h>
#include <linux/types.h>

/* Not pointers to functions, since a retpoline costs as much as a header's CRC. */
enum weft_crc_routine {
	WEFT_CRC_KERNEL,
	WEFT_CRC_SCALAR,
	WEFT_CRC_PCLMUL,
	WEFT_CRC_VPCLMUL,
	WEFT_CRC_VPCLMUL512,
	WEFT_CRC_ROUTINES
};

#define WEFT_CRC_NAMES	{ "kernel", "scalar", "pclmul", "vpclmul", "vpclmul512" }

/* scalar.c defines these, and so does fold.h, once for each width of register. */
#define WEFT_DECLARE_CRC_ROUTINE(name)							\
	u32 weft_##name##_crc(u32 crc, const u8 *bytes, size_t length);			\
	u32 weft_##name##_copy_crc(u32 crc, u8 *to, const u8 *from, size_t length);	\
	u32 weft_##name##_crc32c(u32 crc, const u8 *bytes, size_t length);		\
	u32 weft_##name##_copy_crc32c(u32 crc, u8 *to, const u8 *from, size_t length)

WEFT_DECLARE_CRC_ROUTINE(scalar);
WEFT_DECLARE_CRC_ROUTINE(pclmul);
WEFT_DECLARE_CRC_ROUTINE(vpclmul);
WEFT_DECLARE_CRC_ROUTINE(vpclmul512);

/* Calls the @routine's version of @function, or evaluates @fallback for WEFT_CRC_KERNEL. */
#ifdef __x86_64__
#define weft_crc_dispatch(routine, fallback, function, ...) ({				\
	enum weft_crc_routine chosen = (routine);					\
											\
	chosen == WEFT_CRC_VPCLMUL512 ? weft_vpclmul512_##function(__VA_ARGS__) :	\
	chosen == WEFT_CRC_VPCLMUL ? weft_vpclmul_##function(__VA_ARGS__) :		\
	chosen == WEFT_CRC_PCLMUL ? weft_pclmul_##function(__VA_ARGS__) :		\
	chosen == WEFT_CRC_SCALAR ? weft_scalar_##function(__VA_ARGS__) : (fallback);	\
})
#else
#define weft_crc_dispatch(routine, fallback, function, ...)				\
	((routine) == WEFT_CRC_SCALAR ? weft_scalar_##function(__VA_ARGS__) : (fallback))
#endif

static inline bool weft_crc_uses_vectors(enum weft_crc_routine routine)
{
	return routine >= WEFT_CRC_PCLMUL;
}

static inline u32 weft_crc(enum weft_crc_routine routine, u32 crc, const u8 *bytes, size_t length)
{
	return weft_crc_dispatch(routine, crc32_le(crc, bytes, length), crc, crc, bytes, length);
}

/* The CRC is of what arrives at @to, even if @from is changing. */
static inline u32 weft_copy_crc(enum weft_crc_routine routine, u32 crc, u8 *to, const u8 *from,
				size_t length)
{
	return weft_crc_dispatch(routine, (memcpy(to, from, length), crc32_le(crc, to, length)),
				 copy_crc, crc, to, from, length);
}

static inline u32 weft_crc32c(enum weft_crc_routine routine, u32 crc, const u8 *bytes,
			      size_t length)
{
	return weft_crc_dispatch(routine, crc32c(crc, bytes, length), crc32c, crc, bytes, length);
}

static inline u32 weft_copy_crc32c(enum weft_crc_routine routine, u32 crc, u8 *to,
				   const u8 *from, size_t length)
{
	return weft_crc_dispatch(routine, (memcpy(to, from, length), crc32c(crc, to, length)),
				 copy_crc32c, crc, to, from, length);
}

#endif /* WEFT_CORE_CRC_CRC_H */
