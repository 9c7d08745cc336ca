# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
#
# Drivers for whichever UCX is first on the path.

# A command that UCX's programs are run through.
UCX_WRAPPER='env'

ucx_lists_transports() {
	local output transport

	output=$(UCX_NET_DEVICES=${DEVICE[a]}:1 on a "$UCX_WRAPPER" ucx_info -d 2>&1)
	for transport in rc_verbs ud_verbs; do
		expect_match "Transport: $transport"$'\n'"# +Device: ${DEVICE[a]}:1" "$output"
	done
	! grep -E 'WARN|ERROR|Warning|failed' <<<"$output" || fail "ucx_info complained"
}

ucx_pair() {
	local -a command=("$UCX_WRAPPER" ucx_perftest -b /run/batch -f)

	UCX_NET_DEVICES=${DEVICE[$SERVER]}:1 start_server "${command[@]}"
	UCX_NET_DEVICES=${DEVICE[$CLIENT]}:1 run_client "${command[@]}" "${IP4[$SERVER]}"
}

# ucx_tests TRANSPORTS TEST:BYTES...: one pair of processes runs them all, since UCX is slow to start.
ucx_tests() {
	local count=20 out=0 back=0 entry test size packets
	local -x UCX_TLS=$1
	shift

	# An InfiniBand datagram holds 4 KiB on any network.
	[[ $MODE != ib || $UCX_TLS == *rc* ]] || local MTU=9000
	for entry; do
		test=${entry%:*} size=${entry#*:}
		echo "$entry -t $test -s $size -n $count -w 1"
		packets=$((count * $(packets_for "$size")))
		if [[ $test == ucp_get ]]; then ((back += packets)); else ((out += packets)); fi
	done >/run/batch

	crossing "$out" "$back" ucx_pair 2>&1 | tee /run/client.log
	for entry; do
		expect_match "$entry +$count " "$(</run/client.log)"
	done
	! grep -E 'WARN|ERROR' /run/{client,server}.log || fail "ucx_perftest complained"
}

# ucx_operations rc|ud: RC connects through UD.
ucx_operations() {
	local -A transports=([rc]='rc_verbs,ud_verbs:aux' [ud]=ud_verbs)

	ucx_tests "${transports[$1]}" tag_lat:8 tag_bw:300000 ucp_am_bw:20000 \
		ucp_put_bw:100000 ucp_get:100000 ucp_{fadd,cswap}:8
}
