# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The conda package, installed beside MVAPICH.

# shellcheck source=tests/dist/lib.sh
source "$TOP/tests/dist/lib.sh"

PREFIX=$BUILD/environment

libraries() {
	expect_match "libibverbs.so.1 => $PREFIX/.*librdmacm.so.1 => $PREFIX/" \
		"$(ldd "$PREFIX/bin/weft" | sort)"
	exits 1 '^$' grep -E 'RPATH|RUNPATH' < <(readelf -d "$PREFIX"/lib/weft/*)
}

programs() {
	PATH=$PREFIX/bin:$PATH
	export CONDA_PREFIX=$PREFIX
	exits 0 "$PREFIX/lib/weft/libweft-run.so is preloaded.*lists every device" weft run -- weft doctor
	exits 0 "$DATA_MOVED" weft run -- "$MOVE_DATA"
}

# MPI uses no shared memory of its own, and checks each sum.
mpi() {
	PATH=$PREFIX/bin:$PATH
	two_hosts
	export MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=rc_verbs,ud_verbs,self
	crossing 128 2 exits 0 $'\n262144 [ 0-9.]+Pass' mpiexec -n 2 \
		"$PREFIX/libexec/osu-micro-benchmarks/mpi/collective/osu_allreduce" -c -m 262144:262144 -i 2 -x 1
}

testcase libraries libraries
testcase programs programs
TIMEOUT=240 testcase mpi mpi
