# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# MVAPICH, over the libfabric and the UCX that it brings.

# shellcheck source=tests/compat/conda.sh
source "$TOP/tests/compat/conda.sh"
# shellcheck source=tests/guest/mpi/mpi.sh
source "$TOP/tests/guest/mpi/mpi.sh"

# mvapich HOSTS COMMAND...
mvapich() {
	"$REMOTE_SHELL" a mpiexec -launcher rsh -launcher-exec "$REMOTE_SHELL" -genvnone \
		-iface eth0 -hosts "$@"
}

# over ofi|ucx COMMAND...
over() {
	activate mvapich
	export MPIR_CVAR_CH4_NETMOD=$1 FI_PROVIDER='verbs;ofi_rxm' UCX_TLS=rc_verbs,ud_verbs,self
	"${@:2}"
}

# osu BENCHMARK: runs it with data checks at four sizes, the last of which goes by rendezvous.
osu() {
	local count=2 largest=262144 packets output size

	packets=$((count * $(packets_for $largest)))
	output=$(crossing "$packets" $count mvapich a,b \
		"$PREFIX/libexec/osu-micro-benchmarks/mpi/$1" -c -m 8:$largest:32 -i $count -x 1 2>&1) ||
		fail "$output"
	echo "$output"
	for size in 8 256 8192 $largest; do
		expect_match $'\n'"$size [ 0-9.]+(Pass|passed)" "$output"
	done
	[[ ${output,,} != *fail* ]] || fail "$1 found wrong data"
}

benchmarks() {
	two_hosts
	osu pt2pt/osu_latency
	osu collective/osu_iallreduce
	osu one-sided/osu_acc_latency
}

own_program() {
	bridged_hosts a b c
	checked_job mvapich a:2,b,c -n 4 "$BUILD/tests/mvapich-test"
}

TIMEOUT=120 testcase osu-ofi over ofi benchmarks
TIMEOUT=120 testcase osu-ucx over ucx benchmarks
TIMEOUT=120 testcase four-ranks-ofi over ofi own_program
TIMEOUT=120 testcase four-ranks-ucx over ucx own_program
