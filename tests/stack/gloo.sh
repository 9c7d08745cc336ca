# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# A driver for gloo, with one rank on $SERVER and one on $CLIENT.

has_published_address() {
	compgen -G '/run/gloo/*' >/dev/null
}

gloo_ranks() {
	local program=$BUILD/stack/gloo-test

	READY=has_published_address start_server "$program" 0 2 "${DEVICE[$SERVER]}" \
		"$(gid_index "$SERVER" "${IP4[$SERVER]}")" /run/gloo
	run_client "$program" 1 2 "${DEVICE[$CLIENT]}" "$(gid_index "$CLIENT" "${IP4[$CLIENT]}")" /run/gloo
}

# In each of three rounds, each of two operations sends the other rank 800,000 bytes.
gloo() {
	local packets output

	mkdir /run/gloo
	packets=$((6 * 800000 / 4096))
	output=$(crossing $packets $packets gloo_ranks)
	expect_match 'rank 1 found its data right' "$output"
	expect_match 'rank 0 found its data right' "$(</run/server.log)"
}
