# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# MPICH, mpi4py and UCC under "weft run".

# shellcheck source=tests/stack/mpi.sh
source "$TOP/tests/stack/mpi.sh"

RANKS=2

hydra() {
	mpiexec -n $RANKS "$@"
}

TIMEOUT=240 testcase mpich-ofi over ofi mpich
TIMEOUT=240 testcase mpich-ucx over ucx mpich
TIMEOUT=240 testcase mpi4py over ofi mpi4py
TIMEOUT=240 testcase ucc between_hosts ucc mpirun -n $RANKS --oversubscribe
