// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Opens a namespace's UDP sockets with its first port and closes them with its
 * last, so that merely loading the module takes nothing from anyone.
 */

#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <net/netns/generic.h>
#include <net/udp_tunnel.h>
#include <weft/fabric.h>

#include "compat/compat.h"
#include "link/greeting.h"
#include "link/namespace.h"
#include "link/sort.h"

typedef int (*receive_fn)(struct sock *sk, struct sk_buff *skb);

static unsigned int namespace_id;

static DECLARE_WAIT_QUEUE_HEAD(port_removed);

struct weft_namespace *weft_namespace_of(const struct net *net)
{
	return net_generic(net, namespace_id);
}

struct list_head *weft_namespace_ports(const struct net *net, enum weft_link_layer link)
{
	return &weft_namespace_of(net)->ports[link];
}

static void close_sockets(struct weft_sockets *sockets)
{
	if (sockets->ipv4)
		udp_tunnel_sock_release(sockets->ipv4->sk);
	if (sockets->ipv6)
		udp_tunnel_sock_release(sockets->ipv6->sk);
	*sockets = (struct weft_sockets) {};
}

/* The kernel says ENFILE when it has no memory for the inode. */
int weft_unbound_socket(struct net *net, int family, struct socket **socket)
{
	int err = sock_create_kern(net, family, SOCK_DGRAM, 0, socket);

	return err == -ENFILE ? -ENOMEM : err;
}

static struct socket *open_socket(struct net *net, u8 family, u16 udp_port, receive_fn receive)
{
	struct udp_port_cfg address = {
		.family = family,
		.local_udp_port = htons(udp_port),
		.ipv6_v6only = true,
	};
	struct udp_tunnel_sock_cfg tunnel = { .encap_type = 1, .encap_rcv = receive };
	struct socket *socket = NULL;
	int err, on = 1;

	err = udp_sock_create(net, &address, &socket);
	if (err)
		return ERR_PTR(err);
	if (!socket)
		return ERR_PTR(-EAFNOSUPPORT);

	if (udp_port != WEFT_HELLO_UDP_PORT) {
		err = socket->ops->setsockopt(socket, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on),
					      sizeof(on));
		if (err) {
			sock_release(socket);
			return ERR_PTR(err);
		}
	}

	setup_udp_tunnel_sock(net, socket->sk, &tunnel);
	return socket;
}

static int open_sockets(struct weft_sockets *sockets, struct net *net, u16 udp_port,
			receive_fn receive)
{
	struct socket *socket = open_socket(net, AF_INET, udp_port, receive);

	if (IS_ERR(socket))
		return PTR_ERR(socket);
	sockets->ipv4 = socket;

	socket = open_socket(net, AF_INET6, udp_port, receive);
	if (!IS_ERR(socket)) {
		sockets->ipv6 = socket;
	} else if (PTR_ERR(socket) != -EAFNOSUPPORT) {
		close_sockets(sockets);
		return PTR_ERR(socket);
	}
	return 0;
}

/*
 * UDP cuts a batch up again before it gives it to an encapsulation socket,
 * unless the batch is marked as a tunnel's. No socket option prevents that, so
 * this adds the mark. UDP still checks length, checksum and IPsec policy.
 */
static unsigned int keep_batch_whole(void *udp_port, struct sk_buff *skb,
				     const struct nf_hook_state *state)
{
	const struct udphdr *udp;
	struct udphdr buffer;

	if (!skb_is_gso(skb) || !(skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4))
		return NF_ACCEPT;

	udp = skb_header_pointer(skb, skb_transport_offset(skb), sizeof(buffer), &buffer);
	if (udp && ntohs(udp->dest) == (uintptr_t)udp_port && !skb_unclone(skb, GFP_ATOMIC))
		skb_shinfo(skb)->gso_type |= SKB_GSO_UDP_TUNNEL;
	return NF_ACCEPT;
}

/* After NAT and filters, but before connection tracking's last step. */
#define BATCH_HOOK(family, udp_port) {				\
	.hook = keep_batch_whole,				\
	.priv = (void *)(udp_port),				\
	.pf = (family),						\
	.hooknum = NF_INET_LOCAL_IN,				\
	.priority = NF_IP_PRI_CONNTRACK_CONFIRM - 1,		\
}

static const struct listener {
	u16 udp_port;
	receive_fn receive;
	const char *advice;	/* for when the port is taken */
	struct nf_hook_ops hooks[2];
} listeners[WEFT_LINK_LAYERS] = {
	[WEFT_ROCE] = {
		.udp_port = WEFT_ROCE_UDP_PORT,
		.receive = weft_sort_roce,
		.advice = "if rdma_rxe is loaded, unload it or use another namespace",
		.hooks = {
			BATCH_HOOK(NFPROTO_IPV4, WEFT_ROCE_UDP_PORT),
			BATCH_HOOK(NFPROTO_IPV6, WEFT_ROCE_UDP_PORT),
		},
	},
	[WEFT_INFINIBAND] = {
		.udp_port = WEFT_IB_UDP_PORT,
		.receive = weft_sort_infiniband,
		.advice = "\"ss -ulp\" shows who holds it",
		.hooks = {
			BATCH_HOOK(NFPROTO_IPV4, WEFT_IB_UDP_PORT),
			BATCH_HOOK(NFPROTO_IPV6, WEFT_IB_UDP_PORT),
		},
	},
};

static int open_hello(struct weft_namespace *namespace, const struct weft_port *port)
{
	int err = open_sockets(&namespace->hello, port->net, WEFT_HELLO_UDP_PORT,
			       weft_greeting_from_udp);

	if (err != -EADDRINUSE)
		return err;

	pr_warn("%s: UDP port %d is in use, so Weft peers will not be recognised or get batches\n",
		port->netdev->name, WEFT_HELLO_UDP_PORT);
	return 0;
}

static void close_link(struct weft_namespace *namespace, enum weft_link_layer link)
{
	lockdep_assert_held(&namespace->lock);

	if (link == WEFT_ROCE)
		close_sockets(&namespace->hello);
	close_sockets(&namespace->data[link]);
}

static int open_link(struct weft_namespace *namespace, const struct weft_port *port)
{
	const struct listener *listener = &listeners[port->link];
	int err;

	lockdep_assert_held(&namespace->lock);

	err = open_sockets(&namespace->data[port->link], port->net, listener->udp_port,
			   listener->receive);
	if (err == -EADDRINUSE)
		pr_err("%s: UDP port %d is in use in this network namespace; %s\n",
		       port->netdev->name, listener->udp_port, listener->advice);
	if (!err && port->link == WEFT_ROCE)
		err = open_hello(namespace, port);
	if (!err)
		err = nf_register_net_hooks(port->net, listener->hooks,
					    ARRAY_SIZE(listener->hooks));
	if (err) {
		close_link(namespace, port->link);
		synchronize_net();
	}
	return err;
}

static bool has_port_on(const struct list_head *ports, const struct net_device *netdev)
{
	const struct weft_port *port;

	list_for_each_entry(port, ports, node)
		if (port->netdev == netdev)
			return true;
	return false;
}

/* rdma_cm finds a RoCE or an iWARP device by its interface, and would only ever find one. */
static bool has_rival(const struct weft_namespace *namespace, const struct weft_port *port)
{
	lockdep_assert_held(&namespace->lock);
	return port->link != WEFT_INFINIBAND &&
	       (has_port_on(&namespace->ports[WEFT_ROCE], port->netdev) ||
		has_port_on(&namespace->ports[WEFT_IWARP], port->netdev));
}

int weft_namespace_add_port(struct weft_port *port)
{
	struct weft_namespace *namespace = weft_namespace_of(port->net);
	struct list_head *ports = &namespace->ports[port->link];
	int err = 0;

	mutex_lock(&namespace->lock);
	if (has_rival(namespace, port)) {
		pr_err("%s already has a Weft device\n", port->netdev->name);
		err = -EEXIST;
	} else if (list_empty(ports) && !weft_port_is_iwarp(port)) {
		err = open_link(namespace, port);
	}
	if (!err) {
		list_add_tail_rcu(&port->node, ports);
		atomic_inc(&namespace->users);
	}
	mutex_unlock(&namespace->lock);
	return err;
}

/* On return, no packet is still looking at the port or at any QP that it had. */
void weft_namespace_remove_port(struct weft_port *port)
{
	struct weft_namespace *namespace = weft_namespace_of(port->net);
	const struct listener *listener = &listeners[port->link];

	mutex_lock(&namespace->lock);
	list_del_rcu(&port->node);
	if (list_empty(&namespace->ports[port->link]) && !weft_port_is_iwarp(port)) {
		nf_unregister_net_hooks(port->net, listener->hooks, ARRAY_SIZE(listener->hooks));
		close_link(namespace, port->link);
	}
	synchronize_rcu_expedited();
	mutex_unlock(&namespace->lock);

	/* The namespace may be freed from here on. */
	if (atomic_dec_and_test(&namespace->users))
		wake_up_all(&port_removed);
}

static int __net_init namespace_created(struct net *net)
{
	enum weft_link_layer link;

	mutex_init(&weft_namespace_of(net)->lock);
	for (link = 0; link < WEFT_LINK_LAYERS; link++)
		INIT_LIST_HEAD(weft_namespace_ports(net, link));
	return 0;
}

/*
 * Kernel sockets do not keep their namespace alive. Its interfaces are gone by
 * now, so each of its devices is already on the way out.
 */
static void __net_exit namespace_dying(struct net *net)
{
	wait_event(port_removed, !atomic_read_acquire(&weft_namespace_of(net)->users));
}

static struct pernet_operations namespace_ops = {
	.init = namespace_created,
	.exit = namespace_dying,
	.id = &namespace_id,
	.size = sizeof(struct weft_namespace),
};

int weft_namespace_init(void)
{
	return register_pernet_subsys(&namespace_ops);
}

void weft_namespace_exit(void)
{
	unregister_pernet_subsys(&namespace_ops);
}
