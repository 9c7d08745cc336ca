# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The librdmacm examples between Weft devices.

over_ipv6() {
	run_rping
	run_udaddy
}

testcase ipv4 between_hosts every_cm_program
EXTRA=1 FAMILY=6 testcase ipv6 between_hosts over_ipv6
EXTRA=1 testcase rare-programs between_hosts rare_cm_programs
LONG=1 MODE=ib TIMEOUT=120 testcase rare-programs-ib between_hosts rare_cm_programs
EXTRA=1 testcase own-address within_host run_rping
