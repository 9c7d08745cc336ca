# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Ceph's RDMA messenger, on the module.

# shellcheck source=tests/stack/ceph.sh
source "$TOP/tests/stack/ceph.sh"

TIMEOUT=180 testcase objects between_hosts ceph_objects
