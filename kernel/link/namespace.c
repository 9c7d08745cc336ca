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

#include "link/greeting.h"
#include "link/namespace.h"
#include "link/port.h"
#include "link/receive.h"

typedef int (*receive_fn)(struct sock *sk, struct sk_buff *skb);

static unsigned int namespace_id;

static DECLARE_WAIT_QUEUE_HEAD(port_removed);

struct weft_namespace *weft_namespace_of(const struct net *net)
{
	return net_generic(net, namespace_id);
}

static void close_sockets(struct weft_sockets *sockets)
{
	if (sockets->ipv4)
		udp_tunnel_sock_release(sockets->ipv4);
	if (sockets->ipv6)
		udp_tunnel_sock_release(sockets->ipv6);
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

	if (udp_port == WEFT_ROCE_UDP_PORT) {
		err = socket->ops->setsockopt(socket, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on),
					      sizeof(on));
		if (err) {
			sock_release(socket);
			return ERR_PTR(err);
		}
	}

	setup_udp_tunnel_sock(net, socket, &tunnel);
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
static unsigned int keep_batch_whole(void *priv, struct sk_buff *skb,
				     const struct nf_hook_state *state)
{
	const struct udphdr *udp;
	struct udphdr buffer;

	if (!skb_is_gso(skb) || !(skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4))
		return NF_ACCEPT;

	udp = skb_header_pointer(skb, skb_transport_offset(skb), sizeof(buffer), &buffer);
	if (udp && udp->dest == htons(WEFT_ROCE_UDP_PORT) && !skb_unclone(skb, GFP_ATOMIC))
		skb_shinfo(skb)->gso_type |= SKB_GSO_UDP_TUNNEL;
	return NF_ACCEPT;
}

/* After NAT and filters, but before connection tracking's last step. */
#define BATCH_HOOK(family) {					\
	.hook = keep_batch_whole,				\
	.pf = (family),						\
	.hooknum = NF_INET_LOCAL_IN,				\
	.priority = NF_IP_PRI_CONNTRACK_CONFIRM - 1,		\
}

static const struct nf_hook_ops batch_hooks[] = {
	BATCH_HOOK(NFPROTO_IPV4),
	BATCH_HOOK(NFPROTO_IPV6),
};

static int open_namespace(struct weft_namespace *namespace, const struct weft_port *port)
{
	const struct net_device *netdev = port->netdev;
	struct net *net = port->net;
	int err;

	lockdep_assert_held(&namespace->lock);

	err = open_sockets(&namespace->roce, net, WEFT_ROCE_UDP_PORT, weft_rx_from_udp);
	if (err == -EADDRINUSE)
		pr_err("%s: UDP port %d is in use in this network namespace; if rdma_rxe is loaded, it holds the port: unload it, or use another namespace\n",
		       netdev->name, WEFT_ROCE_UDP_PORT);
	if (err)
		return err;

	err = open_sockets(&namespace->hello, net, WEFT_HELLO_UDP_PORT, weft_greeting_from_udp);
	if (err == -EADDRINUSE)
		pr_warn("%s: UDP port %d is in use, so Weft peers will not be recognised or get batches\n",
			netdev->name, WEFT_HELLO_UDP_PORT);
	else if (err)
		goto close;

	err = nf_register_net_hooks(net, batch_hooks, ARRAY_SIZE(batch_hooks));
	if (!err)
		return 0;

close:
	close_sockets(&namespace->hello);
	close_sockets(&namespace->roce);
	synchronize_net();
	return err;
}

static bool has_port_on(const struct weft_namespace *namespace, const struct net_device *netdev)
{
	const struct weft_port *port;

	lockdep_assert_held(&namespace->lock);
	list_for_each_entry(port, &namespace->ports, node)
		if (port->netdev == netdev)
			return true;
	return false;
}

int weft_namespace_add_port(struct weft_port *port)
{
	struct weft_namespace *namespace = weft_namespace_of(port->net);
	int err = 0;

	mutex_lock(&namespace->lock);
	if (has_port_on(namespace, port->netdev)) {
		pr_err("%s already has a Weft device\n", port->netdev->name);
		err = -EEXIST;
	} else if (list_empty(&namespace->ports)) {
		err = open_namespace(namespace, port);
	}
	if (!err) {
		list_add_tail_rcu(&port->node, &namespace->ports);
		atomic_inc(&namespace->users);
	}
	mutex_unlock(&namespace->lock);
	return err;
}

/* On return, no packet is still looking at the port or at any QP that it had. */
void weft_namespace_remove_port(struct weft_port *port)
{
	struct weft_namespace *namespace = weft_namespace_of(port->net);

	mutex_lock(&namespace->lock);
	list_del_rcu(&port->node);
	if (list_empty(&namespace->ports)) {
		nf_unregister_net_hooks(port->net, batch_hooks, ARRAY_SIZE(batch_hooks));
		close_sockets(&namespace->hello);
		close_sockets(&namespace->roce);
	}
	synchronize_rcu_expedited();
	mutex_unlock(&namespace->lock);

	/* The namespace may be freed from here on. */
	if (atomic_dec_and_test(&namespace->users))
		wake_up_all(&port_removed);
}

static int __net_init namespace_created(struct net *net)
{
	mutex_init(&weft_namespace_of(net)->lock);
	INIT_LIST_HEAD(&weft_namespace_of(net)->ports);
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
