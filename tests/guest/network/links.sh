# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Ways to join namespaces a and b, before they have devices.

# Namespaces a and b, joined by a veth pair named NAME at both ends.
wire() {
	ip link add "$1" netns a type veth peer "$1" netns b
	ip -n a link set "$1" up
	ip -n b link set "$1" up
}

wired_namespaces() {
	add_namespace a weft
	add_namespace b weft
	wire wire0
}

# wireguard_tunnel NAME: joins a and b by WireGuard interfaces of that name, with no address yet.
wireguard_tunnel() {
	local host peer
	local -A outer=([a]=198.51.100.1 [b]=198.51.100.2)

	wired_namespaces
	for host in a b; do
		(umask 077 && wg genkey >/run/$host.key)
		ip -n $host address add "${outer[$host]}/24" dev wire0
		ip -n $host link add "$1" type wireguard
	done
	for host in a b; do
		[[ $host == a ]] && peer=b || peer=a
		on $host wg set "$1" listen-port 51820 private-key /run/$host.key \
			peer "$(wg pubkey </run/$peer.key)" endpoint "${outer[$peer]}:51820" \
			allowed-ips 0.0.0.0/0,::/0
	done
}

# rping_is_refused REGEX OPTION...: on host a, with an error that a timeout would not give.
rping_is_refused() {
	local output

	! output=$(on a rping -C 1 "${@:2}" 2>&1) || fail "rping ${*:2} worked"
	expect_match "$1" "$output"
}
