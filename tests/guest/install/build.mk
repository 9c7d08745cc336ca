# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
HOST_TESTS += tests/guest/install/dkms
TEST_PACKAGES += fakeroot systemd udev

.PHONY: test-packages

test-packages: deb ## check the Debian packages, and that uninstall leaves nothing
	@scripts/need lintian
	@BUILD=$(abspath $(BUILD)) KERNELS= scripts/test tests/guest/install/packages
