// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The CPU's features do not say which routine is fastest: an emulator multiplies
 * slowly, and a kernel may have vector code of its own. So each is timed.
 */

#include <linux/bottom_half.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "crc/choice.h"
#include "crc/section.h"
#include "engine/host.h"

/* The payload of a packet on ordinary Ethernet. */
#define TRIAL_BYTES	1024
#define TRIAL_PACKETS	16
#define TRIAL_ROUNDS	4
/* Has no factor in common with a block's size, so every remainder is met. */
#define CHECK_STEP	37

struct trial {
	u8 from[TRIAL_BYTES];
	u8 to[TRIAL_BYTES];
	u32 crc;
};

static const char * const names[WEFT_CRC_ROUTINES] = WEFT_CRC_NAMES;
static enum weft_crc_routine chosen __read_mostly;

static char name[16];
module_param_string(crc, name, sizeof(name), 0444);
MODULE_PARM_DESC(crc, "The CRC routine: kernel, pclmul, vpclmul or vpclmul512 (default: the fastest)");

enum weft_crc_routine weft_host_crc_routine(u32 length)
{
	return weft_crc_section_begin(chosen, length);
}

/* Process context interrupts no other user of the FPU, so this cannot fail. */
static void begin_trial(enum weft_crc_routine routine)
{
	local_bh_disable();
	weft_crc_section_begin(routine, TRIAL_BYTES);
}

static void end_trial(void)
{
	weft_crc_section_end();
	local_bh_enable();
}

static bool agrees_at(enum weft_crc_routine routine, struct trial *trial, u32 length)
{
	const u8 *from = trial->from + TRIAL_BYTES - length;
	u32 expected = crc32_le(trial->crc, from, length);
	bool agrees;

	begin_trial(routine);
	agrees = weft_crc(routine, trial->crc, from, length) == expected &&
		 weft_copy_crc(routine, trial->crc, trial->to, from, length) == expected;
	end_trial();
	return agrees && !memcmp(trial->to, from, length);
}

static bool works(enum weft_crc_routine routine, struct trial *trial)
{
	u32 length;

	for (length = 0; length <= TRIAL_BYTES; length += CHECK_STEP) {
		if (!agrees_at(routine, trial, length)) {
			pr_err("the %s CRC is wrong for %u bytes\n", names[routine], length);
			return false;
		}
	}
	return true;
}

/* To send and receive one batch. The best round is the one that nothing disturbed. */
static u64 time_ns(enum weft_crc_routine routine, struct trial *trial)
{
	u64 best = U64_MAX;
	int round, packet;

	for (round = 0; round < TRIAL_ROUNDS; round++) {
		u64 start = ktime_get_ns();

		begin_trial(routine);
		for (packet = 0; packet < TRIAL_PACKETS; packet++) {
			u32 crc = weft_copy_crc(routine, trial->crc, trial->to, trial->from,
						TRIAL_BYTES);

			trial->crc = weft_crc(routine, crc, trial->to, TRIAL_BYTES);
		}
		end_trial();
		best = min(best, ktime_get_ns() - start);
	}
	return best;
}

static void choose_fastest(struct trial *trial)
{
	u64 best = time_ns(WEFT_CRC_KERNEL, trial);
	enum weft_crc_routine routine;

	for (routine = WEFT_CRC_KERNEL + 1; routine < WEFT_CRC_ROUTINES; routine++) {
		u64 ns = weft_crc_is_offered(routine) ? time_ns(routine, trial) : U64_MAX;

		if (ns < best && works(routine, trial)) {
			best = ns;
			chosen = routine;
		}
	}
}

static int choose_by_name(struct trial *trial)
{
	int routine = match_string(names, ARRAY_SIZE(names), name);

	if (routine < 0 || !weft_crc_is_offered(routine)) {
		pr_err("this machine has no CRC routine named %s\n", name);
		return -EINVAL;
	}
	chosen = routine;
	return works(routine, trial) ? 0 : -EIO;
}

int weft_crc_choose(void)
{
	struct trial *trial = kmalloc(sizeof(*trial), GFP_KERNEL);
	int err = 0;

	if (!trial)
		return -ENOMEM;

	get_random_bytes(trial, sizeof(*trial));
	if (*name)
		err = choose_by_name(trial);
	else
		choose_fastest(trial);
	strscpy(name, names[chosen], sizeof(name));
	kfree(trial);
	return err;
}
