# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The debug kernel's fault injection, confined to allocations with Weft among their callers.

INJECTORS=(/sys/kernel/debug/fail{slab,_page_alloc,_usercopy})

# set_injectors NAME=VALUE...: each injector takes the settings that it has.
set_injectors() {
	local injector setting

	for injector in "${INJECTORS[@]}"; do
		for setting; do
			[[ ! -e $injector/${setting%=*} ]] || echo "${setting#*=}" >"$injector/${setting%=*}"
		done
	done
}

# aim_at START END DEPTH: at allocations with that code among their innermost DEPTH callers.
aim_at() {
	set_injectors verbose=0 ignore-gfp-wait=N ignore-gfp-highmem=N min-order=0 times=-1 \
		"require-start=$1" "require-end=$2" "stacktrace-depth=$3"
}

# aim_at_weft DEPTH
aim_at_weft() {
	local start size

	read -r start </sys/module/weft/sections/.text
	read -r size </sys/module/weft/coresize
	# The size includes the data, which lies elsewhere, so another module may start sooner.
	aim_at "$start" "$(awk -v start="$start" -v end="$(printf '0x%x' $((start + size)))" \
		'$6 "" > start "" && $6 "" < end "" { end = $6 } END { print end }' /proc/modules)" "$1"
}

# starve SECONDS: fails a tenth of the allocations that cannot wait, which are the data path's.
starve() {
	aim_at_weft 16
	set_injectors ignore-gfp-wait=Y
	echo 10 | tee "${INJECTORS[0]}/probability" >"${INJECTORS[1]}/probability"
	sleep "$1"
	set_injectors probability=0
}

# fail_each UNDO COMMAND...: runs a program with each of its allocations failing in turn.
fail_each() {
	local n status injector

	for ((n = 1; ; n++)); do
		status=0
		set_injectors times=1
		(echo $n >/proc/self/fail-nth && exec "${@:2}") || status=$?
		((status != 0)) || $1
		for injector in "${INJECTORS[@]}"; do
			[[ $(<"$injector/times") == 1 ]] || continue 2
		done
		break
	done
	echo "'${*:2}' met $((n - 1)) failures"
	((status == 0 && n > 5)) || fail "it should allocate, and succeed when nothing fails"
}
