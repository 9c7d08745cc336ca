// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Chooses by the CPU's features, where the module goes by timing. */

#include "host/crc.h"

enum weft_crc_routine host_crc_routine;

bool host_crc_is_offered(enum weft_crc_routine routine)
{
#ifdef __x86_64__
	__builtin_cpu_init();
	if (routine == WEFT_CRC_PCLMUL)
		return __builtin_cpu_supports("pclmul") && __builtin_cpu_supports("sse4.2");
	if (routine == WEFT_CRC_VPCLMUL)
		return __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx2");
	if (routine == WEFT_CRC_VPCLMUL512)
		return __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx512bw") &&
		       __builtin_cpu_supports("avx512vl");
#endif
	return !weft_crc_uses_vectors(routine);
}

static void __attribute__((constructor)) choose_widest(void)
{
	host_crc_routine = WEFT_CRC_ROUTINES - 1;
	while (!host_crc_is_offered(host_crc_routine))
		host_crc_routine--;
}
