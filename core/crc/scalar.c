// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * CRC-32 and CRC-32C by shifts and XORs, for when no vector register may be used. The idea
 * is from Sam Russell, "Chorba: a novel CRC32 implementation" (2024).
 *
 * Adding a multiple of the polynomial to a message does not change its CRC. Each polynomial
 * has a multiple with very few terms:
 *
 *	CRC-32		x^300 + x^155 + x^117 + x^89 + 1
 *	CRC-32C		x^209 + x^144 + x^54 + x^39 + x^14 + 1
 *
 * So a word can be cleared by adding it to the message at a few fixed distances further
 * on. Leading zeros change nothing, which leaves only the last words for the kernel's routine.
 */

#include <linux/unaligned.h>

#include "core/crc/crc.h"

#define WORD_BITS	64
/* The words that the longest distance reaches. */
#define TAIL_WORDS	5
#define TAIL_BYTES	(TAIL_WORDS * sizeof(u64))
/* For less, the kernel's routine is quicker. */
#define MIN_BYTES	(3 * TAIL_BYTES)

/* Inlining resolves the flag, and keeps the rest in registers. */
struct scalar_input {
	const u8 *from;
	bool is_crc32c;
	u64 carry[TAIL_WORDS];	/* to be added to the next words */
};

static __always_inline u64 take_word(struct scalar_input *input)
{
	u64 word = get_unaligned_le64(input->from), *carry = input->carry;

	input->from += sizeof(word);
	word ^= carry[0];
	carry[0] = carry[1];
	carry[1] = carry[2];
	carry[2] = carry[3];
	carry[3] = carry[4];
	carry[4] = 0;
	return word;
}

/* @distance is in bits, from the word that has just been taken. */
static __always_inline void carry_word(struct scalar_input *input, u64 word, u32 distance)
{
	input->carry[distance / WORD_BITS - 1] ^= word << distance % WORD_BITS;
	input->carry[distance / WORD_BITS] ^= word >> (WORD_BITS - distance % WORD_BITS);
}

static __always_inline void clear_word(struct scalar_input *input)
{
	u64 word = take_word(input);

	if (input->is_crc32c) {
		carry_word(input, word, 209 - 144);
		carry_word(input, word, 209 - 54);
		carry_word(input, word, 209 - 39);
		carry_word(input, word, 209 - 14);
		carry_word(input, word, 209);
	} else {
		carry_word(input, word, 300 - 155);
		carry_word(input, word, 300 - 117);
		carry_word(input, word, 300 - 89);
		carry_word(input, word, 300);
	}
}

static __always_inline u32 crc_by_kernel(u32 crc, bool is_crc32c, const u8 *bytes, size_t length)
{
	return is_crc32c ? crc32c(crc, bytes, length) : crc32_le(crc, bytes, length);
}

static __always_inline u32 crc_of_words(u32 crc, struct scalar_input *input, size_t words)
{
	u8 tail[TAIL_BYTES];
	size_t i;

	input->carry[0] = crc;
	/* After this many words the carries are back in their registers, and so need no moves. */
	for (; words >= 2 * TAIL_WORDS; words -= TAIL_WORDS) {
		clear_word(input);
		clear_word(input);
		clear_word(input);
		clear_word(input);
		clear_word(input);
	}
	for (; words > TAIL_WORDS; words--)
		clear_word(input);

	for (i = 0; i < TAIL_BYTES; i += sizeof(u64))
		put_unaligned_le64(take_word(input), tail + i);
	return crc_by_kernel(0, input->is_crc32c, tail, TAIL_BYTES);
}

static __always_inline u32 scalar_crc(u32 crc, bool is_crc32c, const u8 *bytes, size_t length)
{
	struct scalar_input input = { .from = bytes, .is_crc32c = is_crc32c };

	if (length >= MIN_BYTES) {
		crc = crc_of_words(crc, &input, length / sizeof(u64));
		length %= sizeof(u64);
	}
	return length ? crc_by_kernel(crc, is_crc32c, input.from, length) : crc;
}

u32 weft_scalar_crc(u32 crc, const u8 *bytes, size_t length)
{
	return scalar_crc(crc, false, bytes, length);
}

u32 weft_scalar_crc32c(u32 crc, const u8 *bytes, size_t length)
{
	return scalar_crc(crc, true, bytes, length);
}

/* These take two passes, since stores that are spread out wait for their cache lines in turn. */
u32 weft_scalar_copy_crc(u32 crc, u8 *to, const u8 *from, size_t length)
{
	return weft_scalar_crc(crc, memcpy(to, from, length), length);
}

u32 weft_scalar_copy_crc32c(u32 crc, u8 *to, const u8 *from, size_t length)
{
	return weft_scalar_crc32c(crc, memcpy(to, from, length), length);
}
