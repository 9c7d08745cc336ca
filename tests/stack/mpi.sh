# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Drivers for conda-forge's MPI libraries. The file of cases sets $RANKS, and defines
# "hydra COMMAND...", which starts that many ranks with mpiexec.

# shellcheck source=tests/stack/lib.sh
source "$TOP/tests/stack/lib.sh"
# shellcheck source=tests/guest/mpi/mpi.sh
source "$TOP/tests/guest/mpi/mpi.sh"

# Puts what Intel MPI says of itself in a file. psm3 may complain when a slow rank makes another
# repeat its request to connect.
intel_mpi_job() {
	I_MPI_DEBUG=1 hydra "$STACK/mpich-test" 2>&1 | tee /run/intel-mpi.log |
		sed -e '/MPI startup():/d' -e '/Non-fatal connection problem/d'
}

intel_mpi() {
	activate intel-mpi
	checked_job intel_mpi_job
	expect_match 'Intel.*MPI Library.*libfabric provider: psm3' "$(</run/intel-mpi.log)"
}

# over ofi|ucx COMMAND...: with MPICH, and none of its own shared memory.
over() {
	two_hosts
	activate mpich
	export MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=$1 FI_PROVIDER='verbs;ofi_rxm' \
		UCX_TLS=rc_verbs,ud_verbs,self
	# With UCX's hooks in the process, libfabric's cache of regions misses memory that is freed.
	[[ $1 != ofi ]] || export UCX_MEM_MMAP_HOOK_MODE=none
	"${@:2}"
}

mpich() {
	checked_job hydra "$STACK/mpich-test"
}

mpi4py() {
	checked_job hydra python "$TOP/tests/stack/mpi4py_test.py"
}

# ucc LAUNCHER...: Open MPI's own messages avoid the device, so all that it carries is UCC's.
ucc() {
	local output

	activate ucc
	# In each of two all-to-alls, a rank gets a large block from each other.
	output=$(each_receives $((2 * (RANKS - 1) * 160000)) "$@" --bind-to none \
		--mca coll_ucc_enable 1 --mca coll_ucc_priority 100 --mca pml ob1 --mca btl sm,tcp,self \
		--mca osc ^ucx -x UCX_TLS=rc_verbs,ud_verbs,self -x UCC_TLS=ucp,self "$STACK/ucc-test")
	expect_match "$RANKS ranks found their data right" "$output"
}
