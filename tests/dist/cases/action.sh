# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016
#
# The GitHub Action, and the page's lines for other kinds of CI.

# shellcheck source=tests/dist/lib.sh
source "$TOP/tests/dist/lib.sh"

# Makes a project whose folder "weft" is a fresh copy of this one, and goes there.
enter_project() {
	enter_scratch
	mkdir -p 'a project'/{weft,temp}
	cd 'a project' || exit
	tar -c --format=posix -C "$TOP" --exclude=.git --exclude='./build*' . | tar -x -C weft
	cp "$MOVE_DATA" rdma-tests
}

# step [INPUT=VALUE]...: does what a runner does with the Action's step. Only the project is writable.
step() {
	: >path
	bwrap --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp --bind "$PWD" "$PWD" \
		env -i PATH="${PATH#*:}" GITHUB_ACTION_PATH="$PWD/weft" RUNNER_TEMP="$PWD/temp" \
		GITHUB_PATH="$PWD/path" /usr/bin/python3 - "$@" <<'END'
import os, sys, yaml

action = yaml.safe_load(open("weft/action.yml"))
inputs = dict.fromkeys(action["inputs"], "") | dict(each.split("=", 1) for each in sys.argv[1:])
[step] = action["runs"]["steps"]
assert os.getuid() != 0 and "${{" not in step["run"]
values = {"${{ inputs.%s }}" % name: value for name, value in inputs.items()}
os.environ.update({name: values[text] for name, text in step["env"].items()})
os.execvp("bash", ["bash", "-eo", "pipefail", "-c", step["run"]])
END
}

later_step_works() {
	PATH=$(<path):${PATH#*:} exits 0 "$DATA_MOVED" weft run -- ./rdma-tests
}

lint() {
	enter_project
	git init -q
	mkdir -p .github/workflows
	lines_of your-tests 'GitHub Actions' >.github/workflows/tests.yml
	grep -q 'uses: ./weft$' .github/workflows/tests.yml
	"$BUILD/actionlint/bin/actionlint"
	# This shows that it has read action.yml.
	sed -i 's/^  run:/  command:/' weft/action.yml
	exits 1 'input "run" is not defined' "$BUILD/actionlint/bin/actionlint"
}

from_archive() {
	local name='-a:b "$(touch injected)" `touch injected`;.tar.gz'

	enter_project
	cp -- "$ARCHIVE" "$name"
	exits 0 "$DATA_MOVED" step archive="$name" run=$'cd .\n./rdma-tests'
	[[ ! -e injected && ! -e weft/build ]]
	later_step_works

	exits 7 '' step archive="$name" run='(exit 7) | cat; exit 0'
	exits 1 'missing: No such file' step archive=missing run=true
	exits 2 'not in gzip format' step archive=rdma-tests run=true
	[[ ! -s path ]]
}

# The objects that this checkout has compiled save minutes.
from_source() {
	enter_project
	mkdir weft/build
	cp -a "$BUILD"/../{lib,tools} weft/build
	step archive=
	later_step_works
}

gitlab() {
	local script

	script=$(lines_of your-tests GitLab | /usr/bin/python3 -c 'import sys, yaml
print(*yaml.safe_load(sys.stdin)["rdma-tests"]["script"], sep="\n")')
	exits 0 "$DATA_MOVED" inside newest sh -ec "$script"
}

# The user has no subordinate ids, whatever this machine gives to the same number.
dockerfile() {
	enter_scratch
	cp "$ARCHIVE" .
	lines_of your-tests 'A Dockerfile' >Dockerfile
	tar -cf image.tar --owner=0 --group=0 --transform 's,^move-data$,rdma-tests,' \
		-C "$BUILD/newest" . -C "${MOVE_DATA%/*}" move-data
	exits 0 "$DATA_MOVED" unshare --map-root-user --mount --cgroup sh -ec '
		mount --bind /dev/null /etc/subuid
		mount --bind /dev/null /etc/subgid
		mount -t cgroup2 -o ro none /sys/fs/cgroup
		exec unshare --map-user=1000 --map-group=1000 sh -ec "$1"' sh '
		mkdir /run/user
		export XDG_RUNTIME_DIR=/run/user
		podman="podman --storage-driver vfs --events-backend none --cgroup-manager cgroupfs"
		$podman import --quiet image.tar your-image
		$podman build --quiet --pull-never --layers=false --network none --tag your-image-with-weft .
		$podman run --rm --pull never --init --cgroups disabled --network none --cap-drop ALL \
			--security-opt no-new-privileges your-image-with-weft'
}

wsl() {
	exits 0 "$DATA_MOVED" inside newest sh -ec "$(lines_of your-tests WSL | grep -v '^sudo apt ')"
}

testcase lint lint
TIMEOUT=300 testcase from-archive from_archive
TIMEOUT=600 testcase from-source from_source
testcase gitlab gitlab
TIMEOUT=300 testcase dockerfile dockerfile
testcase wsl wsl
