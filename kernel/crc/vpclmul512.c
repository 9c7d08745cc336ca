// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Folds four blocks in each multiplication, with VPCLMULQDQ and AVX-512. */

#include "crc/vector.h"

#define lane_t		zmm_t
#define multiply_lane	multiply_zmm
#define __folding	__uses("avx2,avx512f,avx512bw,avx512vl,pclmul,vpclmulqdq")

#include "crc/fold.h"

__folding u32 weft_vpclmul512_crc(u32 crc, const u8 *bytes, size_t length)
{
	struct stream stream = { .from = bytes };

	return crc_stream(crc, &stream, length);
}

__folding u32 weft_vpclmul512_copy_crc(u32 crc, u8 *to, const u8 *from, size_t length)
{
	struct stream stream = { .from = from, .to = to, .copying = true };

	return crc_stream(crc, &stream, length);
}
