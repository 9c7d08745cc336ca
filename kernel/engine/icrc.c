// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ICRC covers the IP and UDP headers, less what a router may rewrite. */

#include <linux/crc32.h>
#include <linux/string.h>
#include <linux/unaligned.h>

#include "engine/icrc.h"

/* The CRC's state after the eight bytes of ones that stand for the LRH. */
#define CRC_AFTER_LRH	0xdebb20e3

/* @ip is an IPv6 header, or an IPv4 header with no options. */
void weft_envelope_init(struct weft_envelope *envelope, const void *ip, const void *udp)
{
	u8 *bytes = envelope->bytes;

	if (*(const u8 *)ip >> 4 == 4) {
		envelope->ip_size = WEFT_IPV4_HEADER_SIZE;
		memcpy(bytes, ip, WEFT_IPV4_HEADER_SIZE);
		bytes[1] = 0xff;		/* type of service */
		bytes[8] = 0xff;		/* time to live */
		memset(bytes + 10, 0xff, 2);	/* checksum */
	} else {
		envelope->ip_size = WEFT_IPV6_HEADER_SIZE;
		memcpy(bytes, ip, WEFT_IPV6_HEADER_SIZE);
		bytes[0] |= 0x0f;		/* traffic class and flow label */
		memset(bytes + 1, 0xff, 3);
		bytes[7] = 0xff;		/* hop limit */
	}

	bytes += envelope->ip_size;
	memcpy(bytes, udp, 4);			/* ports */
	memset(bytes + 6, 0xff, 2);		/* checksum */
}

/*
 * The ICRC of @packet, which runs from the BTH to the end of the pad, were it
 * alone in a datagram with this @ip_id. It travels low byte first.
 */
u32 weft_icrc(struct weft_envelope *envelope, u16 ip_id, const u8 *packet, u32 length)
{
	u16 udp_length = WEFT_UDP_HEADER_SIZE + length + WEFT_ICRC_SIZE;
	u8 *ip = envelope->bytes;
	u8 *udp = ip + envelope->ip_size;
	u8 *bth = udp + WEFT_UDP_HEADER_SIZE;
	u32 crc;

	if (envelope->ip_size == WEFT_IPV4_HEADER_SIZE) {
		put_unaligned_be16(WEFT_IPV4_HEADER_SIZE + udp_length, ip + 2);
		put_unaligned_be16(ip_id, ip + 4);
	} else {
		put_unaligned_be16(udp_length, ip + 4);
	}
	put_unaligned_be16(udp_length, udp + 4);
	memcpy(bth, packet, WEFT_BTH_SIZE);
	bth[4] = 0xff;				/* congestion bits */

	crc = crc32_le(CRC_AFTER_LRH, ip, bth + WEFT_BTH_SIZE - ip);
	return ~crc32_le(crc, packet + WEFT_BTH_SIZE, length - WEFT_BTH_SIZE);
}
