# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

.PHONY: test-machine

test-machine: ## install, reboot, upgrade and purge on a whole Debian machine
	@scripts/need qemu-system-x86 mmdebstrap genext2fs e2fsprogs git
	@BUILD=$(abspath $(BUILD)) tests/machine/image $(DEB_PACKAGES)
	@BUILD=$(abspath $(BUILD)) tests/machine/life
