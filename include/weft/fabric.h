/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The generic netlink family by which "weft fabric join" plugs an InfiniBand
 * device into a switch. Every command needs CAP_NET_ADMIN.
 *
 * A socket claims one device, and its later commands act on that one. What it
 * sets outlives it, except that closing it puts the link on hold.
 */
#ifndef WEFT_FABRIC_H
#define WEFT_FABRIC_H

#include <linux/types.h>

#define WEFT_GENL_NAME		"weft"
#define WEFT_GENL_VERSION	1

/* Where members take in packets. */
#define WEFT_IB_UDP_PORT	4793
/* Members and switches send from these privileged ports, and drop packets from any other. */
#define WEFT_IB_FIRST_SOURCE_PORT	896
#define WEFT_IB_LAST_SOURCE_PORT	1023
/* The switch drops a member whose agent has been silent for this long. */
#define WEFT_SILENCE_SECONDS	5
#define WEFT_MAX_NEIGHBOURS	2048
#define WEFT_MAX_MLIDS		4096

/* The route for this LID lists every member. */
#define WEFT_ALL_MEMBERS_LID	0

enum weft_genl_command {
	WEFT_CMD_UNSPEC,
	/* NAME, of a device whose interface is in the socket's network namespace. */
	WEFT_CMD_CLAIM,
	/* Replies with the attributes from GUID to RX_MULTICAST, and those of the last ATTACH. */
	WEFT_CMD_STATUS,
	/*
	 * FABRIC, TOKEN, WIRE_MTU, ADDRESS, SWITCH and SWITCH_PORT. With another
	 * FABRIC or WIRE_MTU than before, it begins as DETACH does.
	 */
	WEFT_CMD_ATTACH,
	/* LINK. */
	WEFT_CMD_LINK,
	/* LID, and its NEIGHBOURS unless it has none. A unicast LID has at most one. */
	WEFT_CMD_ROUTE,
	/* Removes the routes that were set before the last ATTACH. */
	WEFT_CMD_PRUNE,
	/* Takes the link down, and removes every route. */
	WEFT_CMD_DETACH,
};

enum weft_genl_attribute {
	WEFT_ATTR_UNSPEC,
	WEFT_ATTR_PAD,
	WEFT_ATTR_NAME,			/* string */

	WEFT_ATTR_GUID,			/* u64 */
	WEFT_ATTR_SLOT,			/* u16 */
	WEFT_ATTR_IFINDEX,		/* u32 */
	WEFT_ATTR_INTERFACE_MTU,	/* u32 */
	WEFT_ATTR_STATE,		/* u8, enum ibv_port_state */
	WEFT_ATTR_DISABLED,		/* flag: by a subnet manager */
	WEFT_ATTR_LID,			/* u16 */
	WEFT_ATTR_LMC,			/* u8 */
	WEFT_ATTR_TX_PACKETS,		/* u64, as are the next five */
	WEFT_ATTR_TX_WORDS,
	WEFT_ATTR_TX_MULTICAST,
	WEFT_ATTR_RX_PACKETS,
	WEFT_ATTR_RX_WORDS,
	WEFT_ATTR_RX_MULTICAST,

	WEFT_ATTR_FABRIC,		/* u32 */
	WEFT_ATTR_WIRE_MTU,		/* u32: a power of two from 256 to 4096 */
	WEFT_ATTR_ADDRESS,		/* 16 bytes, as in a neighbour: the device's own */
	WEFT_ATTR_SWITCH,		/* struct weft_neighbour, whose slot is our port there */
	WEFT_ATTR_SWITCH_PORT,		/* u16: for UDP */

	WEFT_ATTR_LINK,			/* u8, enum weft_link_state */
	WEFT_ATTR_NEIGHBOURS,		/* struct weft_neighbour[] */

	WEFT_ATTR_TOKEN,		/* u64: the secret in every packet. STATUS leaves it out */

	__WEFT_ATTR_COUNT,
	WEFT_ATTR_MAX = __WEFT_ATTR_COUNT - 1
};

enum weft_link_state {
	WEFT_LINK_DOWN,
	WEFT_LINK_UP,
	/* The switch is lost. Traffic goes on, but a subnet manager here sees the port Down. */
	WEFT_LINK_HOLD,
};

/* A device, or a port of the switch. */
struct weft_neighbour {
	__be32 ip[4];		/* IPv6, or IPv4 mapped into it */
	__u16 slot;
	__u16 reserved;		/* zero */
};

#endif /* WEFT_FABRIC_H */
