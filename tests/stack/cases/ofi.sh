# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# libfabric's scalable endpoints, and libfabric from Java, on the module.

# shellcheck source=tests/stack/ofi.sh
source "$TOP/tests/stack/ofi.sh"

TIMEOUT=120 testcase scalable with_psm3 scalable_endpoints
TIMEOUT=240 testcase java-server with_psm3 ping_pong java cxx connected
TIMEOUT=240 testcase java-client with_psm3 ping_pong cxx java connected
TIMEOUT=240 testcase java-scalable with_psm3 ping_pong java cxx scalable
