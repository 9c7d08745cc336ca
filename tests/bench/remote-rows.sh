# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The rows that run between two machines. $LINK begins their names.

network as_it_is
row "$LINK-write-64k" MiB/s weft,tcp 'rdma_bandwidth write -s 65536' tcp_bandwidth
row "$LINK-send-64-latency" us weft,tcp 'rdma_latency send -s 64' 'tcp_latency --msg-size 64'
# Two guests take the whole of a small machine, so they run only those.
[[ $LINK != virtio ]] || return 0
row "$LINK-send-64k" MiB/s weft,tcp 'rdma_bandwidth send -s 65536' tcp_bandwidth
row "$LINK-read-64k" MiB/s weft,tcp 'rdma_bandwidth read -s 65536' tcp_bandwidth
row "$LINK-read-8-latency" us weft,tcp 'rdma_latency read -s 8' \
	'tcp_latency --msg-size 14 --full-rtt'
row "$LINK-write-64-rate" k/s weft 'rdma_rate write -s 64 --post_list 32'
