# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What tools that were written for cards make of a device, on either host.

# looks_like_a_card HOST BOARD_ID
looks_like_a_card() {
	local name=${DEVICE[$1]} version

	version=$(weft --version)
	version=${version##* }
	# ibstat lists no iWARP device.
	[[ $MODE == iwarp ]] ||
		expect_match "CA type: Weft.*Firmware version: $version.*Hardware version: 1" "$(on "$1" ibstat "$name")"
	expect_match "fw_ver:\s+$version\s.*hw_ver:\s+0x1\s+board_id:\s+$2\s" "$(on "$1" ibv_devinfo -d "$name")"
	expect_match '^/sys/devices/virtual/' "$(on "$1" readlink -e "/sys/class/infiniband/$name")"
	expect_match '^uverbs[0-9]+$' "$(on "$1" ls "/sys/class/infiniband/$name/device/infiniband_verbs")"
}

start_exporter() {
	ip link set lo up
	prometheus-node-exporter --web.listen-address 127.0.0.1:9100 --collector.disable-defaults \
		--collector.infiniband &
	at_exit "kill $!"
	wait_for scrape >/dev/null
}

scrape() (
	exec 3<>/dev/tcp/127.0.0.1/9100 || exit
	printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
	cat <&3
)

# exported_bytes DEVICE transmitted|received
exported_bytes() {
	local metrics

	metrics=$(scrape)
	expect_match 'node_scrape_collector_success\{collector="infiniband"\} 1' "$metrics"
	expect_match "node_infiniband_port_data_$2_bytes_total\{device=\"$1\",port=\"1\"\} ([0-9.e+]+)" "$metrics"
	printf '%.0f\n' "${BASH_REMATCH[1]}"
}
