# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# libfabric's scalable endpoints, under "weft run".

# shellcheck source=tests/stack/ofi.sh
source "$TOP/tests/stack/ofi.sh"

TIMEOUT=240 testcase scalable with_psm3 scalable_endpoints
