# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The long forms of ordinary cases: each has found a hang in another software device.

# shellcheck source=tests/guest/faults/faults.sh
source "$TOP/tests/guest/faults/faults.sh"
# shellcheck source=tests/guest/storage/nvme.sh
source "$TOP/tests/guest/storage/nvme.sh"

seconds=$((MINUTES * 60))

TIMEOUT=$((seconds + 300)) testcase nvme-one-cpu on_one_cpu reconnect_for $seconds
TIMEOUT=$((seconds + 300)) testcase nvme-two-cpus reconnect_for $seconds
TIMEOUT=600 testcase two-to-one-1-percent two_to_one 1% 300
TIMEOUT=600 testcase two-to-one-10-percent two_to_one 10% 300
TIMEOUT=7200 testcase 100000-connections between_hosts churn 100000
