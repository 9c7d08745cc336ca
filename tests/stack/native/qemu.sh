# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# QEMU's migration over RDMA, under "weft run".

# shellcheck source=tests/stack/qemu.sh
source "$TOP/tests/stack/qemu.sh"

TIMEOUT=120 testcase migration between_hosts migration
