# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What the cases that use conda-forge's programs share.

# activate PACKAGE[-VERSION]: puts its programs first, and shows its libibverbs the provider.
activate() {
	local name provider=("$STAGE"/usr/lib/*/libibverbs/libweft.so)

	name=$(grep "^$1" "$TOP/tests/compat/environments")
	PREFIX=$BUILD/compat/$name
	[[ -e $PREFIX/lib/libibverbs.so.1 ]] || fail "$PREFIX has no libibverbs"
	PATH=$PREFIX/bin:$PATH
	RDMAV_DRIVERS=${provider[0]#"$STAGE"}
	export RDMAV_DRIVERS=${RDMAV_DRIVERS%.so}
}

# within PACKAGE COMMAND...
within() {
	activate "$1"
	"${@:2}"
}
