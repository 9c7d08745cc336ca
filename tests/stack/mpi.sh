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
