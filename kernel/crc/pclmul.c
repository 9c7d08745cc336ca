// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Folds one block in each multiplication, with PCLMULQDQ. */

#include "crc/vector.h"

#define lane_t		xmm_t
#define multiply_lane	multiply_xmm
#define __folding	__uses("sse2,pclmul")

#include "crc/fold.h"

__folding u32 weft_pclmul_crc(u32 crc, const u8 *bytes, size_t length)
{
	struct stream stream = { .from = bytes };

	return crc_stream(crc, &stream, length);
}

__folding u32 weft_pclmul_copy_crc(u32 crc, u8 *to, const u8 *from, size_t length)
{
	struct stream stream = { .from = from, .to = to, .copying = true };

	return crc_stream(crc, &stream, length);
}
