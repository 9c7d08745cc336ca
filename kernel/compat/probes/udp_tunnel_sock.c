// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <net/udp_tunnel.h>

void (*release)(struct sock *sk) = udp_tunnel_sock_release;
