# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2153
#
# The OSU benchmarks, with the MPI and the libfabric of the environment $MVAPICH.

OSU_SIZES=(64 512 4096 32768 262144)

# osu latency|bw OPTION...: a figure for each size, all from one job.
osu() {
	local provider=("$STAGE"/usr/lib/*/libibverbs/libweft.so) ranks=() place host before output size

	provider[0]=${provider[0]#"$STAGE"}
	for place in "$CLIENT:$CLIENT_CPU" "$SERVER:$SERVER_CPU"; do
		host=${place%:*}
		# libfabric would search the kernel's symbols for GPU support, which takes seconds.
		# shellcheck disable=SC2016
		ranks+=(: -n 1 -env FI_VERBS_IFACE "${INTERFACE[$host]}" ip netns exec "$host"
			sh -c 'mount --bind /dev/null /proc/kallsyms && exec "$@"' - taskset -c "${place#*:}"
			"$MVAPICH/libexec/osu-micro-benchmarks/mpi/pt2pt/osu_$1"
			-m "${OSU_SIZES[0]}:${OSU_SIZES[-1]}:8" "${@:2}")
	done
	before=$(counter "${DEVICE[$SERVER]}" rx_packets)
	# With the default universe, ofi_rxm wants a larger CQ than rxe has.
	output=$(RDMAV_DRIVERS=${provider[0]%.so} MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ofi \
		FI_PROVIDER='verbs;ofi_rxm' FI_UNIVERSE_SIZE=16 \
		timeout 100 "$MVAPICH/bin/mpiexec" -launcher fork "${ranks[@]:1}" 2>&1) || fail "$output"
	# MPI falls back on other paths in silence.
	expect_counter "${DEVICE[$SERVER]}" rx_packets -ge $((before + 10000))
	for size in "${OSU_SIZES[@]}"; do
		expect_match $'\n'"$size +([0-9.]+)" "$output"
		echo "${BASH_REMATCH[1]} $size"
	done
}
