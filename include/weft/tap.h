/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A tap gives the weft command copies of a device's packets, as records. The module's tap is
 * a file that holds them end to end. The user-space device sends each as one message.
 */
#ifndef WEFT_TAP_H
#define WEFT_TAP_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* For the module's file. What it still holds can be read, and then it ends. */
#define WEFT_TAP_STOP	_IO(0x1b, 0xf0)

/* Followed by @length bytes of UDP payload, which hold one packet or a batch. */
struct weft_tap_record {
	__u64 time_ns;		/* since the epoch */
	__u64 lost;		/* packets that found no room since the previous record */
	__u16 length;
	__u16 segment_size;	/* of each packet but the last, or 0 if there is only one */
	__u32 receiver;		/* under "weft run", the process that has received it; or 0 */
	/*
	 * The first packet's headers, whose lengths and checksums mean nothing. An IPv4 header
	 * takes the first half of @ip. If @ip is all zeros, the record only reports @lost.
	 */
	__u8 ip[40];
	__u8 udp[8];
};

#endif /* WEFT_TAP_H */
