# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
HOST_TESTS += $(if $(ALL),tests/guest/install/dkms tests/guest/install/unfit-kernels)
TEST_PACKAGES += fakeroot systemd udev

.PHONY: test-packages test-downstream

test-packages: deb ## check the Debian packages, and that uninstall leaves nothing
	@scripts/need lintian
	@BUILD=$(abspath $(BUILD)) KERNELS= scripts/test tests/guest/install/packages

test-downstream: ## check that another project can run its tests with "make run", and a container
	@scripts/need $(GUEST_PACKAGES) podman crun netavark iptables openmpi-bin
	@$(MAKE) $(SUBMAKE_FLAGS) guest-files KERNELS=$(KERNEL)
	@BUILD=$(abspath $(BUILD)) KERNELS= KERNEL=$(KERNEL) scripts/test \
		$(addprefix tests/guest/install/,cached-build downstream) tests/guest/session/options
