# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The librdmacm examples between Weft devices.

testcase rping between_hosts run_rping
ONCE=1 FAMILY=6 testcase rping-ipv6 between_hosts run_rping
ONCE=1 testcase rping-own-address within_host run_rping
testcase ucmatose between_hosts run_ucmatose
testcase udaddy between_hosts run_udaddy
ONCE=1 FAMILY=6 testcase udaddy-ipv6 between_hosts run_udaddy
testcase mckey between_hosts run_mckey
