# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What the cases that test the guest of "make run" share.

# shellcheck source=tests/guest/mpi/mpi.sh
source "$TOP/tests/guest/mpi/mpi.sh"

# The rest of the guest's cases need the shared mode, and so no namespace but the first.
leave_session() {
	# shellcheck source=/dev/null
	source /run/session.sh
	[[ $MODE != ib ]] || kill "${AGENT[@]}" "${SWITCH[@]}" "${MANAGER[@]}"
	umount /run/sysfs/* "$HOST_NAMES"/*
	rm -r "$HOST_NAMES" /usr/bin/ssh
	sed -i '/^192\.0\.2\./d' /etc/hosts
	ip link delete eth0
	ip -all netns delete
	wait_for rdma system set netns shared 2>/dev/null
}

# in_session COMMAND...: as the command of "make run". It can be a function of the case's.
in_session() {
	at_exit leave_session
	declare -f >/run/case-functions.sh
	MODE=$MODE "$TOP/tests/guest/session/start" \
		"source /run/case-functions.sh; RANKS=$RANKS; stop_at_errors; ${*@Q}"
}

# mpi_recipe PROGRAM LINES: runs lines of the page about MPI, in a folder that has the program they name.
mpi_recipe() {
	cd "$(mktemp -d)" || return
	ln -s "$1" program
	ln -s "$1" program.py
	bash -ec "$2"
}

# open_mpi_recipe NUMBER
open_mpi_recipe() {
	checked_job mpi_recipe "$BUILD/tests/mpi-test" "$(lines_of mpi 'Open MPI' "$1")"
}
