# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2153
#
# Starts and ends the programs of a measure. They reach a host only through
# "on", so the host can be a namespace or another machine.

# The CPUs to pin to. The client's falls back on the server's where there is no other.
SERVER_CPU=0 CLIENT_CPU=$(($(nproc) > 1))

# run_on HOST CPU COMMAND...: the limit turns a hang into a failure.
run_on() {
	on "$1" timeout $((60 + 5 * DURATION)) taskset -c "${@:2}"
}

# launch HOST CPU COMMAND...: in the background. Its log begins with its process ID on that host.
launch() {
	: >"$SCRATCH/$1.log"
	# shellcheck disable=SC2016
	on "$1" sh -c 'echo $$; exec "$@"' - taskset -c "${@:2}" >>"$SCRATCH/$1.log" 2>&1 &
}

# await_program HOST JOB
await_program() {
	local status=0

	wait "$2" || status=$?
	mv "$SCRATCH/$1.log" "$SCRATCH/ended"
	((status == 0)) || fail "on host $1: $(<"$SCRATCH/ended")"
}

# Ends what was launched and has not been awaited.
end_programs() {
	local log host process

	for log in "$SCRATCH"/*.log; do
		[[ -e $log ]] || continue
		host=${log##*/}
		! read -r process <"$log" || on "${host%.log}" sh -c "kill $process" 2>/dev/null || true
		rm "$log"
	done
	wait
}

# read_file HOST PATH: without starting a program here, which is slow under emulation.
read_file() {
	if [[ ${LINK-} ]]; then on "$1" cat "$2"; else echo "$(<"$2")"; fi
}

# tcp_listens PORT: state 0A is LISTEN.
tcp_listens() {
	local process pattern

	printf -v pattern ':%04X 0+:0000 0A' "$1"
	read -r process <"$SCRATCH/$SERVER.log" &&
		[[ $(read_file "$SERVER" "/proc/$process/net/tcp") =~ $pattern ]]
}

# cm_listens PORT
cm_listens() {
	[[ $(on "$SERVER" rdma resource show cm_id state LISTEN) == *":$1"* ]]
}

has_started() {
	[[ -d /proc/$server ]] || fail "the server ended early: $(<"$SCRATCH/$SERVER.log")"
	"$@"
}

# serve tcp|cm PORT COMMAND...: returns once it listens.
serve() {
	launch "$SERVER" "$SERVER_CPU" "${@:3}"
	server=$!
	wait_for has_started "$1_listens" "$2"
}

client() {
	run_on "$CLIENT" "$CLIENT_CPU" "$@" || fail "$1 failed. Its server said: $(<"$SCRATCH/$SERVER.log")"
}

await_server() {
	await_program "$SERVER" "$server"
}
