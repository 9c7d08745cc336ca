# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The rows that run inside one guest, the most important first. sampler.sh says
# how to read them, and report.py holds their targets.

WRITE_64K='rdma_bandwidth write -s 65536'

network direct
row write-64k MiB/s weft,rxe,tcp "$WRITE_64K" tcp_bandwidth
row send-64k MiB/s weft,rxe,tcp 'rdma_bandwidth send -s 65536' tcp_bandwidth
row read-64k MiB/s weft,rxe,tcp 'rdma_bandwidth read -s 65536' tcp_bandwidth
row write-64k-depth-32 MiB/s weft,rxe,tcp "$WRITE_64K -t 32" tcp_bandwidth
row read-64k-depth-32 MiB/s weft,rxe,tcp 'rdma_bandwidth read -s 65536 -t 32' tcp_bandwidth
row write-64k-unpinned MiB/s weft,tcp "unpinned $WRITE_64K" 'unpinned tcp_bandwidth'
row send-64-latency us weft,rxe,siw,tcp 'rdma_latency send -s 64' 'tcp_latency --msg-size 64'
# A READ is a round trip. sockperf's smallest message has 14 bytes.
row read-8-latency us weft,rxe,tcp 'rdma_latency read -s 8' 'tcp_latency --msg-size 14 --full-rtt'
row write-64-rate k/s weft,rxe 'rdma_rate write -s 64 --post_list 32'
row write-64-lone-rate k/s weft 'rdma_rate write -s 64'
row one-device-1m MiB/s weft,tcp 'by_shortcut rdma_bandwidth write -s 1048576' \
	'by_loopback tcp_bandwidth --length 1M'

network beside_infiniband
for operation in write send read; do
	row $operation-64k-roce MiB/s weft "rdma_bandwidth $operation -s 65536"
	row $operation-64k-ib MiB/s weft "over_infiniband rdma_bandwidth $operation -s 65536"
done

network direct_by_iwarp
row iwarp-write-64k MiB/s weft,siw,tcp "$WRITE_64K" tcp_bandwidth
row iwarp-read-64k MiB/s weft,siw,tcp 'rdma_bandwidth read -s 65536' tcp_bandwidth
row iwarp-send-64-latency us weft,siw,tcp 'rdma_latency send -s 64' 'tcp_latency --msg-size 64'

network direct_without_offloads
row offloads-off MiB/s weft,rxe "$WRITE_64K"

network bridged a b
row netem-clean MiB/s weft 'with_netem -- counted_flow'
row netem-loss MiB/s weft 'with_netem loss 1% -- counted_flow'
# netem sends the given share at once, and delays the rest.
row netem-reorder MiB/s weft 'with_netem delay 1ms reorder 99% -- counted_flow'

# wide_row NAME PEERS RDMA_MEASURE NETEM_OPTION...: the options apply each way.
wide_row() {
	local path="with_netem ${*:4} -- much_longer"

	row "$1" MiB/s "$2" "$path $3" "$path tcp_bandwidth"
}

network bridged_hosts a b
wide_row path-80ms weft "$WRITE_64K" delay 40ms
wide_row path-80ms-patient weft "$WRITE_64K -u 18" delay 40ms
wide_row path-40ms-jitter weft,tcp "$WRITE_64K" delay 20ms 5ms
wide_row path-100ms-faults weft,tcp "$WRITE_64K -t 16 -Q 1" delay 50ms 5ms loss 1% duplicate 1%

network bridged_without_tso
wide_row path-jitter weft "$WRITE_64K" delay 1ms 1ms
wide_row path-jitter-one-port weft "with_one_port $WRITE_64K" delay 1ms 1ms
wide_row path-40ms-jitter-single weft,tcp "$WRITE_64K" delay 20ms 5ms
wide_row path-100ms-faults-single weft,tcp "$WRITE_64K -t 16 -Q 1" delay 50ms 5ms loss 1% duplicate 1%

network crowded_port 100 64k 32
row crowd-write % weft 'crowd_port sleep'
row crowd-read % weft 'crowd_port read'

network limited_port 100 a b c d e
row four-senders % weft 'share_port a c d e'
row beside-tcp % weft 'share_port_with_tcp a c'

network direct
row qps-1 MiB/s weft 'many_qps 1'
row qps-4 MiB/s weft 'many_qps 4'
row qps-1000 MiB/s weft 'longer many_qps 1000'
row beside-stopped MiB/s weft "beside_stopped_receiver $WRITE_64K"
row cpu-time ns/B weft,tcp rdma_cpu_time tcp_cpu_time
row idle-qp KiB weft idle_qp_memory
row osu-latency us weft,rxe 'osu latency -i 40 -x 4'
row osu-bandwidth MB/s weft,rxe 'osu bw -i 3 -x 1'

# The rest have no targets.
fewer_rounds

network direct
for size in 64 512 4096 32768 262144; do
	row sweep-bandwidth/$size MiB/s weft,rxe,siw,tcp "shorter rdma_bandwidth write -s $size" \
		"shorter tcp_bandwidth --length $size"
	row sweep-latency/$size us weft,rxe,siw,tcp "shorter rdma_latency send -s $size" \
		"shorter tcp_latency --msg-size $size"
done

network direct_with_mtu 9000
row mtu-9000 MiB/s weft,rxe,tcp "$WRITE_64K" tcp_bandwidth

network weft_to_rxe
row weft-to-rxe MiB/s weft "$WRITE_64K"

network direct_on_one_cpu
row one-cpu-qps-1 MiB/s weft 'many_qps 1 sleep'
row one-cpu-qps-4 MiB/s weft 'many_qps 4 sleep'
