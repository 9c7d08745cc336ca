# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# conda-forge's MPI libraries, on the module.

# shellcheck source=tests/stack/mpi.sh
source "$TOP/tests/stack/mpi.sh"

RANKS=2

hydra() {
	"$REMOTE_SHELL" a mpiexec -launcher rsh -launcher-exec "$REMOTE_SHELL" -genvnone -iface eth0 \
		-hosts a,b -n $RANKS -ppn 1 "$@"
}

TIMEOUT=120 testcase intel between_hosts intel_mpi
TIMEOUT=120 testcase mpich-ofi over ofi mpich
TIMEOUT=120 testcase mpich-ucx over ucx mpich
TIMEOUT=120 testcase mpi4py over ofi mpi4py
TIMEOUT=120 testcase ucc between_hosts ucc "$REMOTE_SHELL" a mpirun --allow-run-as-root --host a,b \
	--prtemca plm_ssh_agent "$REMOTE_SHELL"
