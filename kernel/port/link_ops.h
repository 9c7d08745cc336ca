/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * All that differs between RoCE, InfiniBand and iWARP. Each folder of link/ fills
 * in one of these tables, and no code outside link/ asks which link it has.
 */
#ifndef WEFT_PORT_LINK_OPS_H
#define WEFT_PORT_LINK_OPS_H

#include <linux/in6.h>
#include <linux/types.h>

struct net;
struct rdma_ah_attr;
struct sk_buff;
struct weft_connection;
struct weft_device;
struct weft_endpoint;
struct weft_member;
struct weft_origin;
struct weft_path;
struct weft_port;
struct weft_tx;

/* A namespace has separate ports and sockets for each of these. */
enum weft_link_layer {
	WEFT_ROCE,
	WEFT_INFINIBAND,
	WEFT_IWARP,
	WEFT_LINK_LAYERS
};

struct weft_link_ops {
	enum weft_link_layer layer;
	u8 mode;		/* of <weft/settings.h>, which says what settings it has */
	const char *board_id;
	u8 part_id;
	u16 pkeys;
	u16 counters;		/* how many of enum weft_counter a port shows; not for iWARP */
	/* The port has its interface's state and MTU, and rdma_cm finds it by that interface. */
	bool follows_netdev;
	bool gid_is_mac;
	bool is_framed;		/* packets have an LRH, and datagrams may be fragmented */
	bool is_stream;		/* a connected QP has a byte stream in place of packets */

	/*
	 * Devices and ports. Only describe_device() is required. All but netdev_gone() may
	 * sleep.
	 */
	void (*describe_device)(struct weft_device *device);
	int (*prepare_port)(struct weft_device *device, const char *name);
	void (*stop_port)(struct weft_port *port);	/* before the port is closed */
	void (*free_port)(struct weft_port *port);	/* after closing, or a failed open */
	void (*netdev_gone)(struct weft_port *port);	/* only without follows_netdev */
	/* For the first and the last port in a namespace, under that namespace's lock. */
	int (*open_sockets)(const struct weft_port *port);
	void (*close_sockets)(const struct weft_port *port);

	/* QPs. */
	int (*init_qp)(struct weft_endpoint *endpoint);		/* optional */
	void (*close_qp)(struct weft_endpoint *endpoint);	/* optional; while paused */
	bool (*put_qp_details)(struct sk_buff *skb, const struct weft_endpoint *endpoint);

	/* Paths, on a link with packets. */
	int (*init_path)(struct weft_path *path, const struct rdma_ah_attr *attr);
	/* A key that is the same for all of a port's paths to one host or LID. */
	struct in6_addr (*path_peer)(const struct weft_path *path);
	/* Whether the port itself would now receive what it sends on @path. Under RCU. */
	bool (*path_is_local)(const struct weft_path *path, const struct weft_port *port);
	/* For two paths of one port. Whether a QP on @path accepts what is sent on @theirs. */
	bool (*path_accepts)(const struct weft_path *path, const struct weft_path *theirs,
			     const struct weft_port *port);
	/* These three are optional. offer_hello() is called when a QP gets its path. */
	void (*offer_hello)(struct weft_port *port, struct weft_path *path);
	u32 (*wire_mtu)(const struct weft_port *port);	/* if path MTUs may exceed it */
	int (*join_group)(struct weft_port *port, struct weft_member *member);

	/* Sending packets, during a visit. */
	/* Sets the flow, the headers, the prefix and the ICRC's pseudo-header of a new batch. */
	void (*address_batch)(struct weft_tx *tx);
	/* Returns whether it has consumed @skb. */
	bool (*send_batch)(struct weft_tx *tx, struct sk_buff *skb);
	void (*note_smp)(const struct weft_tx *tx);	/* only on a link that has QP 0 */

	/* Receiving packets, under RCU. */
	/* Consumes @skb, whose packets are for one QP, and all begin as @head does. */
	void (*deliver)(const struct net *net, struct sk_buff *skb, u32 qpn, const u8 *head);
	/* Optional. The port that should count a packet which no QP owns. */
	struct weft_port *(*find_port)(const struct net *net, const struct sk_buff *skb);
	void (*describe_origin)(const struct weft_port *port, const struct sk_buff *skb,
				const u8 *segment, u32 size, struct weft_origin *origin);

	/* Streams. These may sleep. Call the last three after a successful trylock_stream(). */
	struct weft_connection *(*trylock_stream)(struct weft_endpoint *endpoint);
	void (*receive_stream)(struct weft_connection *connection);
	void (*transmit_stream)(struct weft_connection *connection);
	void (*unlock_stream)(struct weft_connection *connection);
};

#endif /* WEFT_PORT_LINK_OPS_H */
