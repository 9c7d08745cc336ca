# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Debian's gloo, under "weft run".

# shellcheck source=tests/stack/gloo.sh
source "$TOP/tests/stack/gloo.sh"

TIMEOUT=120 testcase collectives between_hosts gloo
