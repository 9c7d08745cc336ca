# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# NFS over RDMA, with the kernel's server on host b and its client on host a.

# shellcheck source=tests/guest/storage/lib.sh
source "$TOP/tests/guest/storage/lib.sh"

EXPORT=/run/export
MOUNT=/run/mount
NFS_PORT=20049

# What the packages would have done when they were installed.
prepare_nfs_programs() {
	use_unpacked_programs
	mkdir -p /var/lib/nfs/v4recovery /run/rpcbind
	touch /var/lib/nfs/{etab,rmtab} /etc/exports
	echo '_rpc:x:990:65534::/run/rpcbind:/usr/sbin/nologin' >>/etc/passwd
	rpcbind
}

start_nfs_server() {
	modprobe -a nfsd rpcrdma
	mkdir -p $EXPORT $MOUNT
	mount -t tmpfs export $EXPORT
	mount -t nfsd nfsd /proc/fs/nfsd
	at_exit stop_nfs_server
	exportfs -o rw,insecure,no_root_squash,fsid=0 "${IP4[a]}:$EXPORT"
	rpc.mountd
	rpc.nfsd --rdma=$NFS_PORT --grace-time=10
	# Linux 7 refuses this unless nfsdcld runs, and clients then wait out the grace period.
	echo Y >/proc/fs/nfsd/v4_end_grace || true
}

stop_nfs_server() {
	! mountpoint -q $MOUNT || umount -f $MOUNT
	echo 0 >/proc/fs/nfsd/threads && umount -l /proc/fs/nfsd $EXPORT
}

# Each direction is compared on the server's side, so that errors cannot cancel out.
copy_both_ways() {
	head -c 4000001 /dev/urandom >$EXPORT/original
	cp $EXPORT/original $MOUNT/written
	cmp $EXPORT/original $EXPORT/written
	cmp $EXPORT/original $MOUNT/original
}

# A long listing comes back in a reply chunk, not in the pages of a file.
list_directory() {
	mkdir $EXPORT/directory
	touch $EXPORT/directory/{1..500}
	[[ $(ls $MOUNT/directory) == "$(ls $EXPORT/directory)" ]] || fail "the listings differ"
}

# use_mount VERSION PATH
use_mount() {
	mount.nfs "${IP4[b]}:$2" $MOUNT -o "vers=$1,proto=rdma,port=$NFS_PORT,nolock"
	expect_match "vers=$1,.*proto=rdma" "$(grep " $MOUNT " /proc/mounts)"
	crossing 3906 3906 copy_both_ways
	list_directory
	# The server invalidates the key of a request that has only one, and the client all others.
	crossing 8192 8192 verified_io $MOUNT/file 8M --bssplit=4k/40:60k/40:1m/20 --iodepth=16 \
		--iomem_align=512
	umount $MOUNT
	wait_for has_no_connections a
	rm -r ${EXPORT:?}/*
}

nfs_carries_data() {
	first_namespace_hosts
	prepare_nfs_programs
	start_nfs_server
	trace_keys
	use_mount 4.2 /
	use_mount 3 $EXPORT
	expect_key_changes 200 10 100
}
