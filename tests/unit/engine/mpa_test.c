// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "pair.h"
#include "rdmap/mpa.h"

#define REQUEST	"MPA ID Req Frame"
#define REPLY	"MPA ID Rep Frame"

static u8 bytes[WEFT_MPA_MAX_SIZE];

static struct weft_mpa parsed(const char *frame, bool is_reply)
{
	struct weft_mpa mpa;

	assert_int_not_equal(weft_mpa_size((const u8 *)frame, is_reply), 0);
	weft_mpa_parse(&mpa, (const u8 *)frame, is_reply);
	return mpa;
}

/* Of a responder that wishes for depths of 4 and 8, on a device that offers 16. */
static const u8 *answer_to(const char *frame)
{
	struct weft_mpa reply = { .inbound_reads = 4, .outbound_reads = 8 };
	struct weft_mpa request = parsed(frame, false);

	weft_mpa_answer(&reply, &request, 16);
	weft_mpa_build(&reply, bytes);
	assert_memory_equal(bytes, REPLY, 16);
	return bytes + 16;
}

static enum weft_cause settle_with(struct weft_terms *terms, const char *reply)
{
	struct weft_mpa own = parsed(REQUEST "\x12\2\0\4" "\xc0\4\xc0\x08", false);
	struct weft_mpa peer = parsed(reply, true);

	*terms = (struct weft_terms) { .max_reads = 8 };
	return weft_mpa_settle(terms, &own, &peer);
}

TEST(mpa__request_is_laid_out_as_in_rfc_6581)
{
	struct weft_mpa request = {
		.wants_crc = true, .revision = 2, .is_enhanced = true, .is_weft = true,
		.peer_to_peer = true, .ready = WEFT_READY_BY_SEND | WEFT_READY_BY_WRITE,
		.inbound_reads = 3, .outbound_reads = 5,
		.private_data = (const u8 *)"hi", .private_length = 2,
	};

	assert_int_equal(weft_mpa_build(&request, bytes), 26);
	assert_memory_equal(bytes, REQUEST "\x52\2\0\6" "\xc0\3\x80\5" "hi", 26);
	assert_int_equal(weft_mpa_size(bytes, false), 26);
	assert_memory_equal(parsed((char *)bytes, false).private_data, "hi", 2);
}

TEST(mpa__what_is_no_frame)
{
	assert_int_equal(weft_mpa_size((const u8 *)REPLY "\0\1\0\0", false), 0);
	assert_int_equal(weft_mpa_size((const u8 *)REQUEST "\0\0\0\0", false), 0);
	assert_int_equal(weft_mpa_size((const u8 *)REQUEST "\0\3\0\0", false), 0);
	assert_int_equal(weft_mpa_size((const u8 *)REQUEST "\x10\2\0\3", false), 0);
	assert_int_equal(weft_mpa_size((const u8 *)REQUEST "\0\1\2\1", false), 0);
	assert_int_equal(weft_mpa_size((const u8 *)REQUEST "\0\1\2\0", false), WEFT_MPA_MAX_SIZE);
}

TEST(mpa__reply_is_in_the_form_of_its_request)
{
	assert_memory_equal(answer_to(REQUEST "\x5f\1\0\0"), "\x40\1\0\0", 4);
	assert_memory_equal(answer_to(REQUEST "\0\2\0\0"), "\0\2\0\0", 4);
	assert_memory_equal(answer_to(REQUEST "\x10\2\0\4" "\0\x08\0\4"), "\x10\2\0\4\0\4\0\x08", 8);
	assert_memory_equal(answer_to(REQUEST "\x12\2\0\4" "\0\x08\0\4"), "\x11\2\0\4", 4);
}

TEST(mpa__depths_fit_the_initiators)
{
	assert_memory_equal(answer_to(REQUEST "\x10\2\0\4" "\0\2\0\x0c") + 4, "\0\x0c\0\2", 4);
	assert_memory_equal(answer_to(REQUEST "\x10\2\0\4" "\1\0\1\0") + 4, "\0\x10\0\x08", 4);
	assert_memory_equal(answer_to(REQUEST "\x10\2\0\4" "\x3f\xff\0\1") + 4, "\0\4\x3f\xff", 4);
	assert_memory_equal(answer_to(REQUEST "\x10\2\0\4" "\0\1\x3f\xff") + 4, "\x3f\xff\0\1", 4);
}

TEST(mpa__ready_signals_count_only_between_peers)
{
	assert_memory_equal(answer_to(REQUEST "\x10\2\0\4" "\x40\1\xc0\1") + 4, "\0\4\0\1", 4);
	assert_memory_equal(answer_to(REQUEST "\x10\2\0\4" "\x80\1\x40\1") + 4, "\x80\4\x40\1", 4);
	assert_memory_equal(answer_to(REQUEST "\x10\2\0\4" "\x80\1\0\1") + 4, "\xc0\4\xc0\1", 4);
}

TEST(mpa__echoed_offer_is_no_agreement)
{
	struct weft_terms terms;

	assert_int_equal(settle_with(&terms, REPLY "\x12\2\0\4" "\x80\2\x80\4"), WEFT_CAUSE_NONE);
	assert_false(terms.is_weft || terms.has_crc || terms.is_responder);
	assert_int_equal(terms.max_reads, 2);
	assert_int_equal(terms.ready, WEFT_READY_BY_WRITE);

	assert_int_equal(settle_with(&terms, REPLY "\x51\2\0\4" "\0\x20\0\4"), WEFT_CAUSE_NONE);
	assert_true(terms.is_weft && terms.has_crc && !terms.ready);
	assert_int_equal(terms.max_reads, 8);
}

TEST(mpa__replies_that_cannot_be_met)
{
	struct weft_terms terms;

	assert_int_equal(settle_with(&terms, REPLY "\x10\2\0\4" "\0\2\0\x81"), 0x2006);
	assert_int_equal(settle_with(&terms, REPLY "\x10\2\0\4" "\x80\2\0\4"), 0x2007);
	assert_int_equal(settle_with(&terms, REPLY "\x80\1\0\0"), 0x2005);
	assert_int_equal(settle_with(&terms, REPLY "\0\1\0\0"), WEFT_CAUSE_NONE);
}
