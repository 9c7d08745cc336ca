# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Completion of the weft command, for bash.

_weft_devices() {
	local path

	for path in /sys/class/infiniband/*/weft; do
		path=${path%/weft}
		[[ ! -d $path ]] || echo "${path##*/}"
	done
}

_weft_settings() {
	weft set --help | sed -n 's/^  \([[:lower:][:digit:]_]*=\).*/\1/p'
}

_weft_programs() {
	compgen -c -- "${COMP_WORDS[COMP_CWORD]}"
}

_weft_words() {
	local command=${COMP_WORDS[1]} previous=${COMP_WORDS[COMP_CWORD - 1]}

	[[ $command != fabric || $COMP_CWORD -le 2 ]] || command+=" ${COMP_WORDS[2]}"
	# What follows "--" is a program, and then its own arguments.
	if [[ $command == run && " ${COMP_WORDS[*]::COMP_CWORD} " == *' -- '* ]]; then
		[[ $previous != -- ]] || _weft_programs
		return
	fi
	case $previous in
	--mode) echo roce ib iwarp ;;
	--netns) ls /run/netns ;;
	--interface) sed -n 's/^ *\([^ :]*\):.*/\1/p' /proc/net/dev ;;
	--program) _weft_programs ;;
	--mtu) echo 256 512 1024 2048 4096 ;;
	--file | --key-file | --name | --interval | --count | --port | --ports | --listen) ;;
	--fault | --seed | --pid | --pcap | -w | --write) ;;
	*) _weft_arguments "$command" ;;
	esac
} 2>/dev/null

_weft_arguments() {
	echo --help
	((COMP_CWORD > 1)) || { echo --version run add remove set restore status top explain fault capture doctor fabric && return; }
	case $1 in
	run) echo --interface --port --explain --explain-all --strict --fault --seed --pcap -- ;;
	add) echo --mode --name --netns --persist && ls /sys/class/net ;;
	remove) echo --netns && _weft_devices ;;
	set) echo --netns --persist && _weft_settings && _weft_devices ;;
	restore) echo --file --check ;;
	status) echo --json --netns ;;
	top) echo --interval --count --netns && _weft_devices ;;
	explain) echo --follow --all --list --netns ;;
	fault) echo --seed --pid --netns && _weft_devices ;;
	capture) echo --write --count --netns && _weft_devices ;;
	doctor) echo --netns --program ;;
	fabric) echo serve join ;;
	'fabric serve') echo --key-file --port --listen --ports --mtu ;;
	'fabric join') echo --key-file --port && _weft_devices ;;
	esac
}

# Not by "compgen -W", which would run a command that is hidden in an interface's name.
_weft() {
	local -a words
	local word

	COMPREPLY=()
	read -rd '' -a words < <(_weft_words) || true
	for word in "${words[@]}"; do
		[[ $word != "${COMP_WORDS[COMP_CWORD]}"* ]] || COMPREPLY+=("$word")
	done
	[[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace
}

complete -o default -F _weft weft
