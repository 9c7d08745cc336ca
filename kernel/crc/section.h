/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The FPU section in which a visit computes its CRCs. */
#ifndef WEFT_CRC_SECTION_H
#define WEFT_CRC_SECTION_H

#include "core/crc/crc.h"

#ifdef CONFIG_X86_64

enum weft_crc_routine weft_crc_section_begin(enum weft_crc_routine routine, u32 length);
void weft_crc_section_end(void);
bool weft_crc_is_offered(enum weft_crc_routine routine);

#else

static inline enum weft_crc_routine weft_crc_section_begin(enum weft_crc_routine routine,
							   u32 length)
{
	return routine;
}

static inline void weft_crc_section_end(void)
{
}

static inline bool weft_crc_is_offered(enum weft_crc_routine routine)
{
	return !weft_crc_uses_vectors(routine);
}

#endif

#endif /* WEFT_CRC_SECTION_H */
