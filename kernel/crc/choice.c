// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Times each CRC routine and chooses the fastest. The CPU's features do not say which that
 * is: an emulator multiplies slowly, and a kernel may have vector code of its own.
 */

#include <linux/bottom_half.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "crc/choice.h"
#include "crc/section.h"

/* A packet's payload on ordinary Ethernet. An iWARP FPDU is larger, but is read page by page. */
#define ICRC_BYTES	1024
#define MPA_BYTES	4096
#define BATCH_BYTES	16384
#define TRIAL_ROUNDS	4
#define CHECK_BYTES	1024
/* Coprime with the routines' block sizes, so that the check covers many remainders. */
#define CHECK_STEP	37

/* Each polynomial has a choice of its own, since a kernel may be quick at only one. */
struct choice {
	const char *parameter;
	u32 (*crc)(enum weft_crc_routine routine, u32 crc, const u8 *bytes, size_t length);
	u32 (*copy_crc)(enum weft_crc_routine routine, u32 crc, u8 *to, const u8 *from,
			size_t length);
	u32 trial_bytes;
	enum weft_crc_routine routine;
	char name[16];
};

struct trial {
	struct choice *choice;
	u8 from[MPA_BYTES];
	u8 to[MPA_BYTES];
	u32 crc;
};

static const char * const names[WEFT_CRC_ROUTINES] = WEFT_CRC_NAMES;
static struct choice icrc __read_mostly = { "crc", weft_crc, weft_copy_crc, ICRC_BYTES };
static struct choice mpa __read_mostly = { "crc32c", weft_crc32c, weft_copy_crc32c, MPA_BYTES };

module_param_string(crc, icrc.name, sizeof(icrc.name), 0444);
MODULE_PARM_DESC(crc,
		 "The CRC routine: kernel, scalar, pclmul, vpclmul or vpclmul512 (default: the fastest)");
module_param_string(crc32c, mpa.name, sizeof(mpa.name), 0444);
MODULE_PARM_DESC(crc32c, "The same for iWARP's CRC-32C");

enum weft_crc_routine weft_crc_begin(u32 length)
{
	return weft_crc_section_begin(icrc.routine, length);
}

enum weft_crc_routine weft_crc32c_begin(u32 length)
{
	return weft_crc_section_begin(mpa.routine, length);
}

/* Process context interrupts no other user of the FPU, so this cannot fail. */
static void crc_begin_trial(enum weft_crc_routine routine)
{
	local_bh_disable();
	weft_crc_section_begin(routine, CHECK_BYTES);
}

static void crc_end_trial(void)
{
	weft_crc_section_end();
	local_bh_enable();
}

static bool crc_is_correct_at(enum weft_crc_routine routine, struct trial *trial, u32 length)
{
	const struct choice *choice = trial->choice;
	const u8 *from = trial->from + CHECK_BYTES - length;
	u32 expected = choice->crc(WEFT_CRC_KERNEL, trial->crc, from, length);
	bool agrees;

	crc_begin_trial(routine);
	agrees = choice->crc(routine, trial->crc, from, length) == expected &&
		 choice->copy_crc(routine, trial->crc, trial->to, from, length) == expected;
	crc_end_trial();
	return agrees && !memcmp(trial->to, from, length);
}

static bool crc_is_correct(enum weft_crc_routine routine, struct trial *trial)
{
	u32 length;

	for (length = 0; length <= CHECK_BYTES; length += CHECK_STEP) {
		if (!crc_is_correct_at(routine, trial, length)) {
			pr_err("%s=%s is wrong for %u bytes\n", trial->choice->parameter,
			       names[routine], length);
			return false;
		}
	}
	return true;
}

/* The time to send and receive one batch. The fastest round is the least disturbed. */
static u64 crc_time_ns(enum weft_crc_routine routine, struct trial *trial)
{
	const struct choice *choice = trial->choice;
	u64 best = U64_MAX;
	u32 round, done;

	for (round = 0; round < TRIAL_ROUNDS; round++) {
		u64 start = ktime_get_ns();

		crc_begin_trial(routine);
		for (done = 0; done < BATCH_BYTES; done += choice->trial_bytes) {
			u32 crc = choice->copy_crc(routine, trial->crc, trial->to, trial->from,
						   choice->trial_bytes);

			trial->crc = choice->crc(routine, crc, trial->to, choice->trial_bytes);
		}
		crc_end_trial();
		best = min(best, ktime_get_ns() - start);
	}
	return best;
}

static void crc_choose_fastest(struct trial *trial)
{
	u64 best = crc_time_ns(WEFT_CRC_KERNEL, trial);
	enum weft_crc_routine routine;

	for (routine = WEFT_CRC_KERNEL + 1; routine < WEFT_CRC_ROUTINES; routine++) {
		u64 ns = weft_crc_is_offered(routine) ? crc_time_ns(routine, trial) : U64_MAX;

		if (ns < best && crc_is_correct(routine, trial)) {
			best = ns;
			trial->choice->routine = routine;
		}
	}
}

static int crc_choose_by_name(struct trial *trial)
{
	const char *name = trial->choice->name;
	int routine = match_string(names, ARRAY_SIZE(names), name);

	if (routine < 0 || !weft_crc_is_offered(routine)) {
		pr_err("this machine has no CRC routine named %s\n", name);
		return -EINVAL;
	}
	trial->choice->routine = routine;
	return crc_is_correct(routine, trial) ? 0 : -EIO;
}

static int crc_choose_routine(struct choice *choice, struct trial *trial)
{
	trial->choice = choice;
	if (*choice->name)
		return crc_choose_by_name(trial);

	crc_choose_fastest(trial);
	strscpy(choice->name, names[choice->routine], sizeof(choice->name));
	return 0;
}

int weft_crc_choose(void)
{
	struct trial *trial = kmalloc(sizeof(*trial), GFP_KERNEL);
	int err;

	if (!trial)
		return -ENOMEM;

	get_random_bytes(trial, sizeof(*trial));
	err = crc_choose_routine(&icrc, trial) ?: crc_choose_routine(&mpa, trial);
	kfree(trial);
	return err;
}
