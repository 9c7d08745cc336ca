/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Weft is written for its newest kernel. This gives older ones the same functions. */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <linux/dma-buf.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <net/udp_tunnel.h>
#include <rdma/ib_umem.h>

#include "probed.h"

#ifndef WEFT_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef WEFT_HAVE_UDP_TUNNEL_SOCK
#define setup_udp_tunnel_sock(net, sk, config)	setup_udp_tunnel_sock(net, (sk)->sk_socket, config)
#define udp_tunnel_sock_release(sk)		udp_tunnel_sock_release((sk)->sk_socket)
#endif

#ifndef WEFT_HAVE_NET_REFCNT_UPGRADE
static inline void sk_net_refcnt_upgrade(struct sock *sk)
{
	sk->sk_net_refcnt = 1;
	get_net_track(sock_net(sk), &sk->ns_tracker, GFP_KERNEL);
	sock_inuse_add(sock_net(sk), 1);
}
#endif

/* Before Linux 6.5, TCP copies the pages instead. */
#ifndef MSG_SPLICE_PAGES
#define MSG_SPLICE_PAGES	0
#endif

#ifndef WEFT_HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

#ifndef WEFT_HAVE_GUP_WITHOUT_VMAS
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#ifndef WEFT_HAVE_VMAP_UNLOCKED
#define dma_buf_vmap_unlocked	dma_buf_vmap
#define dma_buf_vunmap_unlocked	dma_buf_vunmap
#endif

#ifndef WEFT_HAVE_WQ_PERCPU
#define WQ_PERCPU	0
#define system_dfl_wq	system_unbound_wq
#endif

#endif /* WEFT_COMPAT_H */
