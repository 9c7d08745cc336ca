# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The tree that "make install-user" gives, and the same files under /usr.

# shellcheck source=tests/native/launcher/lib.sh
source "$TOP/tests/native/launcher/lib.sh"

# Installs what has been built, on a machine with no kernel headers.
make_target() {
	env -u MAKEFLAGS make -s -C "$TOP" BUILD="$BUILD" KDIR=/nowhere "$@"
}

# tree_works FOLDER
tree_works() {
	exits 0 $'^hca_id:\tweft0.*PORT_ACTIVE' "$1/bin/weft" run -- ibv_devinfo
}

moved_tree() {
	local name=$'it\'s  "$a" caf\xc3\xa9'

	enter_scratch
	make_target install-user PREFIX="$PWD/$name"
	prints "bin/weft lib/weft/libweft-run.so lib/weft/libweft.so lib/weft/weft-daemon \
lib/wireshark/plugins/weft.lua share/bash-completion/completions/weft share/man/man8/weft.8" \
		xargs < <(find "$name" -type f -printf '%P\n' | LC_ALL=C sort)
	tree_works "$name"
	mv "$name" moved
	tree_works moved

	mkdir -p links/bin
	ln -s ../../moved/bin/weft links/bin
	tree_works links
}

# shellcheck disable=SC2088
tilde() {
	enter_scratch
	HOME=$PWD make_target install-user PREFIX='~/tree'
	tree_works tree
}

unusable_trees() {
	enter_scratch
	copy_tree a:b
	exits 1 "cannot preload from $PWD/a:b/lib/weft, .* at ':'; move the tree" a:b/bin/weft run -- true
	mv a:b tree
	: >tree/lib/weft/libweft-run.so
	exits 1 "cannot load $PWD/tree/lib/weft/libweft-run.so: file too short" tree/bin/weft run -- true
	rm -r tree/lib
	exits 1 "$PWD/tree/lib/weft/libweft-run.so is missing" tree/bin/weft run -- true
}

build_tree() {
	exits 0 'weft0.*PORT_ACTIVE' "$BUILD/tools/weft" run -- ibv_devinfo
}

# This machine may have headers, so uname names a kernel that has none.
plain_make() {
	local make=(env -u MAKEFLAGS -u KDIR make -s -C "$TOP") file

	enter_scratch
	printf '#!/bin/sh\necho 0.0-bare\n' | install /dev/stdin uname
	PATH=$PWD:$PATH
	exits 0 "^The kernel module was left out, since /lib/modules/0.0-bare/build .*/weft run" \
		"${make[@]}" BUILD="$BUILD"
	"${make[@]}" --dry-run BUILD="$PWD/new" >plan
	for file in tools/weft lib/{libweft.so,libweft-run.so,weft-daemon}; do
		grep -qF -- "-o $PWD/new/$file " plan || fail "make would not build $file"
	done

	exits 2 '/nowhere holds no kernel headers' make_target
	exits 2 'holds no kernel headers' "${make[@]}" --dry-run BUILD="$BUILD" install
	exits 2 'holds no kernel headers' "${make[@]}" BUILD="$BUILD" module

	mkdir -p headers/include/generated
	echo '#define UTS_RELEASE "0.0-bare"' >headers/include/generated/utsrelease.h
	printf 'modules:\n\t@echo kbuild ran\n' >headers/Makefile
	exits 0 'kbuild ran' "${make[@]}" --dry-run BUILD="$BUILD" KDIR="$PWD/headers"
}

system_wide() {
	enter_scratch
	make_target install-tools install-device DESTDIR="$PWD"
	tree_works usr
	make_target uninstall DESTDIR="$PWD"
	prints '' find . ! -type d -o -name '*weft*'
}

# Whatever else it needed or exported would take the place of the program's own.
library_stands_alone() {
	local library

	library=$(weft run -- printenv LD_PRELOAD)
	prints libc.so.6 sed -n '/ld-linux/d; s/.*(NEEDED).*\[\(.*\)\]/\1/p' < <(readelf -d "$library")
	exits 1 '^$' grep ' _Z' < <(nm -D --defined-only "$library")
}

testcase moved-tree moved_tree
testcase tilde tilde
testcase unusable-trees unusable_trees
testcase build-tree build_tree
testcase plain-make plain_make
testcase system-wide system_wide
testcase library library_stands_alone
