# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Switches a guest between two builds, "released" and "current", one part at a time. Each switch
# proves by content which build is now in use.

# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"

declare -A STAGE_OF=([released]=$BUILD/released/stage [current]=$BUILD/stage)
declare -A OTHER_BUILD=([released]=current [current]=released)

# expect_file_of BUILD PATH
expect_file_of() {
	cmp "$2" "${STAGE_OF[$1]}$2" || fail "$2 is not the $1 one"
	exits 1 differ cmp "$2" "${STAGE_OF[${OTHER_BUILD[$1]}]}$2"
}

# install_files BUILD FOLDER
install_files() {
	cp -r --remove-destination "${STAGE_OF[$1]}$2/." "$2"
}

# The runner reloads the current module after each case, and this restores the rest.
begin_upgrade() {
	at_exit 'install_files current /usr'
}

# use_command BUILD: with its systemd units.
use_command() {
	install_files "$1" /usr/bin
	install_files "$1" /usr/lib/systemd
	expect_file_of "$1" "$(realpath "$(command -v weft)")"
}

# The dynamic loader says which file libibverbs loads.
loaded_provider() {
	expect_match 'calling init: (/[^[:space:]]*/libweft[^[:space:]]*)' \
		"$(LD_DEBUG=files ibv_devices 2>&1)"
	realpath "${BASH_REMATCH[1]}"
}

# use_provider BUILD: needs a device, or libibverbs would load no provider.
use_provider() {
	local provider

	provider=$(loaded_provider)
	install_files "$1" "${provider%/*}"
	expect_file_of "$1" "$(loaded_provider)"
}

module_of() {
	echo "${STAGE_OF[$1]}${WEFT_MODULE#"$STAGE"}"
}

build_id_of() {
	expect_match 'Build ID: ([0-9a-f]{16,})' "$(readelf --notes "$(module_of "$1")")"
	echo "${BASH_REMATCH[1]}"
}

# expect_module BUILD: by the build ID that the kernel shows.
expect_module() {
	local loaded own other

	loaded=$(od -An -v -tx1 /sys/module/weft/notes/.note.gnu.build-id | tr -d ' \n')
	own=$(build_id_of "$1")
	other=$(build_id_of "${OTHER_BUILD[$1]}")
	[[ $loaded == *"$own" && $own != "$other" ]] || fail "the loaded module is not the $1 one"
}

# use_module BUILD: every device goes with the module that was loaded.
use_module() {
	rmmod weft
	insmod "$(module_of "$1")"
	expect_module "$1"
}

# expect_status JQ_FILTER TEXT
expect_status() {
	local found

	found=$(weft status --json | jq -c "$1")
	[[ $found == "$2" ]] || fail "$1 is $found, expected $2"
}
