# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# libfabric's scalable endpoints, and libfabric from Java, under "weft run".

# shellcheck source=tests/stack/ofi.sh
source "$TOP/tests/stack/ofi.sh"

# In each language, three lanes send 1 MiB each way twice.
comparison() {
	local packets output language lane

	packets=$((2 * 3 * 2 * 2 * $(packets_for 1048576)))
	output=$(LD_LIBRARY_PATH=$STACK/libfabric/lib JAVA=$STACK/java/bin/java PSM3_NIC=weft0 \
		crossing $packets $packets "$TOP/examples/ofi/compare" "${IP4[a]}" 1)
	for language in 'C\+\+' Java; do
		for lane in connected 'context 0' 'context 1'; do
			expect_match "$language +$lane +[0-9.]+ us" "$output"
		done
	done
}

TIMEOUT=240 testcase scalable with_psm3 scalable_endpoints
TIMEOUT=240 testcase java-server with_psm3 ping_pong java cxx connected
TIMEOUT=240 testcase java-client with_psm3 ping_pong cxx java connected
TIMEOUT=240 testcase java-scalable with_psm3 ping_pong java cxx scalable
TIMEOUT=480 testcase java-beside-cxx with_psm3 comparison
