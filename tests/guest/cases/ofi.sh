# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# libfabric's verbs provider, by itself and under rxm and rxd.

# shellcheck source=tests/guest/ofi/drivers.sh
source "$TOP/tests/guest/ofi/drivers.sh"

ONCE=1 testcase msg between_hosts ofi_test Msg
ONCE=1 testcase dgram between_hosts ofi_test Dgram
ONCE=1 testcase rxm between_hosts ofi_test Rxm
ONCE=1 testcase rxd between_hosts ofi_test Rxd

LONG=1 testcase pingpong-msg between_hosts ofi_pingpong Msg 65536
LONG=1 testcase pingpong-dgram between_hosts ofi_pingpong Dgram 900
ONCE=1 testcase pingpong-rxm between_hosts ofi_pingpong Rxm 300000 -m tagged
LONG=1 testcase pingpong-rxd between_hosts ofi_pingpong Rxd 5000
