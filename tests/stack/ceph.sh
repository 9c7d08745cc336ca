# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# A driver for Ceph's RDMA messenger: a monitor and an OSD on $SERVER, and their user on $CLIENT.

CEPH=$BUILD/stack/unpacked/usr
FSID=0e1f7a52-6c1d-4b38-9d0a-5a3f2b7c9e41

# configure_ceph HOST
configure_ceph() {
	cat >"/run/ceph/$1.conf" <<-END
		[global]
		ms_type = async+rdma
		ms_async_rdma_device_name = ${DEVICE[$1]}
		ms_async_rdma_gid_idx = $(gid_index "$1" "${IP4[$1]}")
		ms_async_rdma_send_buffers = 128
		ms_async_rdma_receive_buffers = 1024
		ms_async_rdma_receive_queue_len = 256

		fsid = $FSID
		mon_host = v2:${IP4[$SERVER]}:3300
		public_addr = ${IP4[$1]}
		auth_cluster_required = none
		auth_service_required = none
		auth_client_required = none
		run_dir = /run/ceph
		log_file = /run/server.log
		debug_rocksdb = 0
		mon_cluster_log_to_file = false
		mon_data = /run/ceph/mon
		osd_data = /run/ceph/osd
		osd_objectstore = memstore
		osd_pool_default_size = 1
		osd_pool_default_pg_num = 1
		osd_class_dir = $CEPH_LIBRARIES/rados-classes
		osd_class_load_list =
		erasure_code_dir = $CEPH_LIBRARIES/ceph/erasure-code
		osd_erasure_code_plugins =
		plugin_dir = $CEPH_LIBRARIES/ceph
	END
}

ceph_objects() {
	local packets output daemons=()

	CEPH_LIBRARIES=$(echo "$CEPH"/lib/*-linux-gnu)
	LD_LIBRARY_PATH=$CEPH_LIBRARIES:$CEPH_LIBRARIES/ceph:$CEPH/../lib/${CEPH_LIBRARIES##*/}
	export LD_LIBRARY_PATH PATH=$CEPH/bin:$PATH PYTHONPATH=$CEPH/lib/python3/dist-packages \
		CEPH_CONF=/run/ceph/$SERVER.conf
	mkdir -p /run/ceph/{mon,osd}
	configure_ceph "$SERVER"
	configure_ceph "$CLIENT"

	monmaptool --create --fsid $FSID --addv a "[v2:${IP4[$SERVER]}:3300]" /run/ceph/monmap
	on "$SERVER" ceph-mon --id a --mkfs --monmap /run/ceph/monmap
	exec_on "$SERVER" ceph-mon --id a --foreground &
	daemons+=($!)
	on "$SERVER" ceph-osd --id 0 --mkfs --no-mon-config
	exec_on "$SERVER" ceph-osd --id 0 --foreground &
	daemons+=($!)

	packets=$(packets_for $((4 << 20)))
	output=$(CEPH_CONF=/run/ceph/$CLIENT.conf crossing "$packets" "$packets" \
		on "$CLIENT" /usr/bin/python3 "$TOP/tests/stack/rados_test.py")
	expect_match '4 objects came back right' "$output"
	kill -KILL "${daemons[@]}"
}
