# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Drivers for scalable endpoints and for the example in examples/ofi, between $CLIENT and $SERVER.

# shellcheck source=tests/stack/lib.sh
source "$TOP/tests/stack/lib.sh"

# with_psm3 COMMAND...
with_psm3() {
	two_hosts
	show_provider_to_conda
	mkdir -p /run/psm3
	ln -sf "$STACK/intel-mpi/lib/libpsm3-fi.so" /run/psm3
	export FI_PROVIDER_PATH=/run/psm3 PSM3_DEVICES=self,nic
	[[ ${IP4[a]} != "${IP4[b]}" ]] || export PSM3_NIC_LOOPBACK=1
	"$@"
}

# ofi_pair SERVER_COMMAND CLIENT_COMMAND ARGUMENT...: each command is the name of an array.
ofi_pair() {
	local -n server_command=$1 client_command=$2
	local libraries=LD_LIBRARY_PATH=$STACK/libfabric/lib

	start_server env "$libraries" "PSM3_NIC=${DEVICE[$SERVER]}" "${server_command[@]}" server "${@:3}"
	run_client env "$libraries" "PSM3_NIC=${DEVICE[$CLIENT]}" "${client_command[@]}" client "${@:3}"
}

# Each way, 16 pairs of contexts carry two messages of 320,000 bytes.
scalable_endpoints() {
	# shellcheck disable=SC2034
	local program=("$STACK/scalable-test") packets output

	packets=$((32 * $(packets_for 320000)))
	output=$(crossing $packets $packets ofi_pair program program "${IP4[$SERVER]}")
	expect_match '4 contexts found 96 messages right' "$output"
	expect_match '4 contexts found 96 messages right' "$(</run/server.log)"
}

# ping_pong SERVER_LANGUAGE CLIENT_LANGUAGE connected|scalable: a language is cxx or java.
# shellcheck disable=SC2034
ping_pong() {
	local cxx=("$BUILD/examples/ofi/ping_pong")
	local java=("$STACK/java/bin/java" --enable-native-access=ALL-UNNAMED -cp "$BUILD/examples/ofi" PingPong)
	local -A title=([cxx]='C\+\+' [java]=Java)
	local lanes=(connected) rounds=1 lane packets output

	[[ $3 == connected ]] || lanes=('context 0' 'context 1')
	# Each round of 1 MiB is played twice: checked, and then timed.
	packets=$((2 * rounds * ${#lanes[@]} * $(packets_for 1048576)))
	output=$(crossing $packets $packets ofi_pair "$1" "$2" "$3" "${IP4[$SERVER]}" $rounds)
	echo "$output"
	for lane in "${lanes[@]}"; do
		expect_match "${title[$2]} +$lane +[0-9.]+ us at 64 B +[0-9.]+ MB/s" "$output"
		expect_match "${title[$1]} +$lane +[0-9.]+ us at 64 B +[0-9.]+ MB/s" "$(</run/server.log)"
	done
}
