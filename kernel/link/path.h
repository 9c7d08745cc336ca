/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where packets go: the addresses, the route, and the IP and UDP headers. */
#ifndef WEFT_LINK_PATH_H
#define WEFT_LINK_PATH_H

#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include <rdma/ib_verbs.h>

struct weft_port;

/* Belongs to a connected QP or an address handle, and is freed after RCU. */
struct weft_path {
	struct in6_addr source;
	struct in6_addr dest;
	int ifindex;
	u32 flow_label;
	u16 source_port;
	u8 traffic_class;
	u8 hop_limit;

	/* For the hello, on a connected QP. Only these change. */
	u32 local_qpn;
	u32 remote_qpn;		/* 0 on an address handle */
	int peer_is_weft;
	bool selective;		/* an RC QP, whose peer has offered that feature */
	u32 hellos_sent;
	unsigned long next_hello;

	struct rcu_head rcu;
};

struct weft_route {
	struct dst_entry *dst;
	u32 cookie;
};

struct weft_headers {
	union {
		struct iphdr ipv4;
		struct ipv6hdr ipv6;
	};
	struct udphdr udp;
};

int weft_path_init(struct weft_path *path, const struct rdma_ah_attr *attr,
		   u32 local_qpn, u32 remote_qpn);
bool weft_path_is_ipv4(const struct weft_path *path);
bool weft_path_delivered(const struct weft_path *path, const struct sk_buff *skb);
void weft_path_addresses(const struct sk_buff *skb, struct in6_addr *source,
			 struct in6_addr *dest);
void weft_path_headers(const struct weft_path *path, u16 udp_port, struct weft_headers *headers);

struct dst_entry *weft_route_get(struct weft_route *route, const struct weft_port *port,
				 const struct weft_path *path);
void weft_route_forget(struct weft_route *route);
struct sk_buff *weft_route_alloc_skb(const struct weft_route *route, u32 linear_size);
int weft_route_output(const struct weft_route *route, const struct weft_port *port,
		      struct sk_buff *skb, const struct weft_headers *headers, bool checksum);

#endif /* WEFT_LINK_PATH_H */
