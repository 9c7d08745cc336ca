# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What the cases of this suite share, natively and in a guest.

STACK=$BUILD/stack

# conda's libibverbs does not look where the provider is installed. "weft run" sees to that itself.
show_provider_to_conda() {
	local provider=(/usr/lib/*/libibverbs/libweft.so)

	[[ ${DEVICE[a]} != weft_* ]] || export RDMAV_DRIVERS=${provider[0]%.so}
}

# activate ENVIRONMENT: as conda does, with the environment's own scripts.
activate() {
	local script

	CONDA_PREFIX=$(realpath "$STACK/$1")
	export CONDA_PREFIX PATH=$CONDA_PREFIX/bin:$PATH
	for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
		[[ -e $script ]] || continue
		# They would not survive this shell's "set -eu".
		eval "$(bash -c 'source "$0" >&2; export -p' "$script" | sed 's/^declare -x/export/')"
	done
	show_provider_to_conda
}
