# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The recipes for conda-forge's MPI libraries, as they are written, in the guest of "make run".

# shellcheck source=tests/stack/lib.sh
source "$TOP/tests/stack/lib.sh"
# shellcheck source=tests/guest/session/lib.sh
source "$TOP/tests/guest/session/lib.sh"

RANKS=2

# with_recipe ENVIRONMENT HEADING PROGRAM: leaves out the form for "weft run".
with_recipe() {
	local STACK=$BUILD/stack output

	activate "$1"
	# In each of two all-to-alls, a rank gets a large block from the other.
	output=$(each_receives 320000 mpi_recipe "$3" "$(lines_of mpi "$2" | grep -v 'weft run')")
	expect_match "$RANKS ranks found their data right" "$output"
}

TIMEOUT=180 testcase mpi4py in_session with_recipe mpich 'MPICH and mpi4py' "$TOP/tests/stack/mpi4py_test.py"
TIMEOUT=180 testcase intel in_session with_recipe intel-mpi 'Intel MPI' "$STACK/mpich-test"
TIMEOUT=180 testcase ucc in_session with_recipe ucc UCC "$STACK/ucc-test"
