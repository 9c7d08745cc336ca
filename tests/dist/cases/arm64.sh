# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What the archive for arm64 holds. arm64-guest runs it.

# shellcheck source=tests/dist/lib.sh
source "$TOP/tests/dist/lib.sh"

testcase contents check_archive AArch64
