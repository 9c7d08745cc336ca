// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ICRC covers the IP and UDP headers, less what a router may rewrite. */

#include <linux/string.h>
#include <linux/unaligned.h>

#include "engine/host.h"
#include "engine/icrc.h"

/*
 * Eight bytes of ones stand for the LRH, and the CRC's initial ones cancel four
 * of them. From a state of zero, leading zeros then change nothing, so they pad
 * the headers to whole blocks of 16 bytes, which are the quickest.
 */
#define LRH_ONES	4
#define IPV4_START	16
#define UDP_OFFSET	(WEFT_ENVELOPE_SIZE - WEFT_BTH_SIZE - WEFT_UDP_HEADER_SIZE)

/* @ip is an IPv6 header, or an IPv4 header with no options. */
void weft_envelope_init(struct weft_envelope *envelope, const void *ip, const void *udp)
{
	u8 ip_size = *(const u8 *)ip >> 4 == 4 ? WEFT_IPV4_HEADER_SIZE : WEFT_IPV6_HEADER_SIZE;
	u8 *bytes = envelope->bytes + UDP_OFFSET - ip_size;

	*envelope = (struct weft_envelope) { .ip_size = ip_size };
	memset(bytes - LRH_ONES, 0xff, LRH_ONES);

	if (ip_size == WEFT_IPV4_HEADER_SIZE) {
		memcpy(bytes, ip, WEFT_IPV4_HEADER_SIZE);
		bytes[1] = 0xff;		/* type of service */
		bytes[8] = 0xff;		/* time to live */
		memset(bytes + 10, 0xff, 2);	/* checksum */
	} else {
		memcpy(bytes, ip, WEFT_IPV6_HEADER_SIZE);
		bytes[0] |= 0x0f;		/* traffic class and flow label */
		memset(bytes + 1, 0xff, 3);
		bytes[7] = 0xff;		/* hop limit */
	}

	bytes += ip_size;
	memcpy(bytes, udp, 4);			/* ports */
	memset(bytes + 6, 0xff, 2);		/* checksum */
}

/* The CRC's state after the BTH of the packet that weft_icrc() describes. */
u32 weft_icrc_begin(enum weft_crc_routine routine, struct weft_envelope *envelope, u16 ip_id,
		    const u8 *packet, u32 length)
{
	u16 udp_length = WEFT_UDP_HEADER_SIZE + length + WEFT_ICRC_SIZE;
	u8 *udp = envelope->bytes + UDP_OFFSET;
	u8 *bth = udp + WEFT_UDP_HEADER_SIZE;
	u8 *ip = udp - envelope->ip_size;
	u32 start = 0;

	if (envelope->ip_size == WEFT_IPV4_HEADER_SIZE) {
		put_unaligned_be16(WEFT_IPV4_HEADER_SIZE + udp_length, ip + 2);
		put_unaligned_be16(ip_id, ip + 4);
		start = IPV4_START;
	} else {
		put_unaligned_be16(udp_length, ip + 4);
	}
	put_unaligned_be16(udp_length, udp + 4);
	memcpy(bth, packet, WEFT_BTH_SIZE);
	bth[4] = 0xff;				/* congestion bits */

	return weft_crc(routine, 0, envelope->bytes + start, WEFT_ENVELOPE_SIZE - start);
}

/*
 * The ICRC of @packet, which runs from the BTH to the end of the pad, were it
 * alone in a datagram with this @ip_id. It travels low byte first.
 */
u32 weft_icrc(struct weft_envelope *envelope, u16 ip_id, const u8 *packet, u32 length)
{
	enum weft_crc_routine routine = weft_host_crc_routine(length);
	u32 crc = weft_icrc_begin(routine, envelope, ip_id, packet, length);

	return ~weft_crc(routine, crc, packet + WEFT_BTH_SIZE, length - WEFT_BTH_SIZE);
}
