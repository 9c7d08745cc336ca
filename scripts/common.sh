# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
#
# Shared by the scripts that run on the host.

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/weft
# Debian leaves depmod and modprobe off an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin
# "rep movsb" is slow in emulation.
QUICK_CPU=max,la57=off,erms=off,fsrm=off

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}

# Prints the comment that opens the calling script.
usage() {
	sed -n '4,/^[^#]/s/^# \?//p' "$0"
}

# dependency PACKAGE REGEX: prints the first dependency whose name matches.
dependency() {
	apt-cache depends "$1" | sed -n "s/^ *Depends: \($2\)$/\1/p" | grep -m 1 . ||
		die "apt does not know $1: run apt-get update, with bookworm-security among its sources"
}

# unpack_packages DIRECTORY PACKAGE...: unpacks Debian packages without installing them.
unpack_packages() {
	local directory=$1 archive
	shift

	(cd "$directory" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@" >&2) ||
		die "cannot download $*: run apt-get update"
	for archive in "$directory"/*.deb; do
		dpkg -x "$archive" "$directory"
		rm "$archive"
	done
}

# debian_mirror LABEL
debian_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p | grep . ||
		die "apt knows no Debian mirror: run apt-get update"
}

# /dev/kvm can exist on a virtual machine that cannot nest, and crashes guests there.
accelerator() {
	if [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		echo kvm
	else
		echo tcg,thread=multi
	fi
}

# prepare_kernel DIRECTORY RELEASE HEADERS: for one that was unpacked from Debian's packages.
prepare_kernel() {
	# With vmlinux there, kbuild would need pahole to add BTF to each module.
	rm -f "$3/vmlinux"
	# An emulated CPU is slow to decompress the modules that every boot loads.
	find "$1/lib/modules/$2/kernel/"{drivers/infiniband/{core,sw},net/{core,ipv4,ipv6}} \
		-name '*.ko.xz' -exec unxz {} +
	depmod -b "$1" "$2"
}
