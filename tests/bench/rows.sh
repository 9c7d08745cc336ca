# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The rows of the benchmark:
#
#   row NAME UNIT RDMA_MEASURE [TCP_MEASURE]
#
# A measure is a command that runs between $CLIENT and $SERVER and prints one
# number. Before "row", MTU=BYTES sets the links' MTU, and PREPARE=COMMAND runs
# a command on each pair of hosts first, with their names as arguments.

row write-64k MiB/s 'rdma_bandwidth write -s 65536' tcp_bandwidth
row send-64k MiB/s 'rdma_bandwidth send -s 65536' tcp_bandwidth
row read-64k MiB/s 'rdma_bandwidth read -s 65536' tcp_bandwidth
row send-64-latency us 'rdma_latency send -s 64' 'tcp_latency --msg-size 64'
# A READ is a round trip. sockperf's smallest message has 14 bytes.
row read-8-latency us 'rdma_latency read -s 8' 'tcp_latency --msg-size 14 --full-rtt'
row write-64-rate k/s 'rdma_rate write -s 64 --post_list 32'
