# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# A current UCX.

# shellcheck source=tests/compat/conda.sh
source "$TOP/tests/compat/conda.sh"
# shellcheck source=tests/guest/mpi/ucx.sh
source "$TOP/tests/guest/mpi/ucx.sh"

testcase info within ucx between_hosts ucx_lists_transports
TIMEOUT=120 testcase rc within ucx between_hosts ucx_operations rc
TIMEOUT=120 testcase ud within ucx between_hosts ucx_operations ud
