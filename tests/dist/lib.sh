# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
#
# What the tests of the archive share. BUILD is the folder that build.mk has filled for them.

# shellcheck source=tests/native/launcher/lib.sh
source "$TOP/tests/native/launcher/lib.sh"

MOVE_DATA=$TOP/tests/dist/move-data
DATA_MOVED='The data crossed weft0'

# inside SYSTEM [BWRAP_OPTION]... COMMAND...: runs it there, in a /tmp that has only the archive
# and ./rdma-tests.
inside() {
	bwrap --ro-bind "$BUILD/$1" / --proc /proc --dev /dev --ro-bind /sys /sys --tmpfs /tmp \
		--ro-bind "$ARCHIVE" "/tmp/${ARCHIVE##*/}" --ro-bind "$MOVE_DATA" /tmp/rdma-tests \
		--unshare-pid --chdir /tmp --clearenv --setenv PATH /usr/bin:/bin --setenv HOME /tmp "${@:2}"
}

# check_archive MACHINE: takes readelf's name for it.
check_archive() {
	local allowed='ld-linux.*|lib(c|dl|m|pthread|rt|ibverbs|rdmacm|nl-3)\.so\.[0-9]+' top file newest

	enter_scratch
	tar -xf "$ARCHIVE"
	top=$(ls -A)
	[[ $top == weft-+([0-9.]) ]] || fail "the archive's top has: $top"
	[[ -s $top/share/doc/weft/COPYING && -s $top/share/doc/weft/libraries/libssl ]]
	for file in "$top"/{bin/weft,lib/weft/{weft-daemon,libweft.so,libweft-run.so}}; do
		expect_match "Machine: +$1" "$(readelf -h "$file")"
		exits 1 '^$' grep -vxE "$allowed" < <(readelf -d "$file" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
		newest=$(readelf -V "$file" | grep -oE 'GLIBC_2\.[0-9]+' | sort -V | tail -n 1)
		((${newest#*.} <= 28)) || fail "$file needs $newest"
	done
	exits 1 '^$' grep -E ' (nl_|nla_|SSL_|_Z)' < <(nm -D --defined-only "$top/bin/weft")
	# Nothing may name the builder's cache.
	exits 1 '^$' grep -rlF /weft/conda/ "$top"
	# The host's rdma-core is its own affair, so the archive must not point at another.
	exits 1 '^$' grep -E 'RPATH|RUNPATH' < <(readelf -d "$top"/{bin/weft,lib/weft/*})
}
