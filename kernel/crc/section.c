// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Keeps one kernel FPU section open across many CRCs. A section begins with the first large
 * packet, and lasts until the visit ends, transmits or calls a completion handler. Bottom
 * halves are off throughout, so only an interrupt can run within it.
 *
 * The visit may allocate, free, queue work items and set timers within a section. Interrupt
 * handlers may do all of those too, so none of them can rely on the FPU.
 */

#include <linux/lockdep.h>
#include <linux/percpu.h>
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

#include "crc/section.h"

/*
 * A system call's first section saves the program's registers, which must later be
 * restored. For a smaller packet, that costs more than the faster CRC saves.
 */
#define MIN_SECTION_BYTES	512

static DEFINE_PER_CPU(bool, in_section);

/* Returns @routine if it may be used now for @length bytes, or else the kernel's. */
enum weft_crc_routine weft_crc_section_begin(enum weft_crc_routine routine, u32 length)
{
	lockdep_assert_in_softirq();

	if (!weft_crc_uses_vectors(routine) || __this_cpu_read(in_section))
		return routine;
	/* A softirq can interrupt another user of the FPU. */
	if (length < MIN_SECTION_BYTES || !irq_fpu_usable())
		return WEFT_CRC_KERNEL;

	kernel_fpu_begin();
	__this_cpu_write(in_section, true);
	return routine;
}

/* Does nothing if none is open. */
void weft_crc_section_end(void)
{
	lockdep_assert_in_softirq();

	if (__this_cpu_read(in_section)) {
		__this_cpu_write(in_section, false);
		kernel_fpu_end();
	}
}

bool weft_crc_is_offered(enum weft_crc_routine routine)
{
	if (!weft_crc_uses_vectors(routine))
		return true;
	/* With PREEMPT_RT a visit's locks can sleep, which is not allowed in a section. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !boot_cpu_has(X86_FEATURE_PCLMULQDQ) ||
	    !boot_cpu_has(X86_FEATURE_XMM4_2))
		return false;
	if (routine == WEFT_CRC_PCLMUL)
		return true;
	if (!boot_cpu_has(X86_FEATURE_VPCLMULQDQ) || !boot_cpu_has(X86_FEATURE_AVX2) ||
	    !cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL))
		return false;
	return routine == WEFT_CRC_VPCLMUL ||
	       (boot_cpu_has(X86_FEATURE_AVX512BW) && boot_cpu_has(X86_FEATURE_AVX512VL) &&
		cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL));
}
