# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Weft on other architectures, with the cases that need only stock programs.

FOREIGN_TESTS := /(device|pingpong|cm|perftest)/|/rxe/cm|/admin/add|/doctor/healthy

.PHONY: test-arm64 test-i386

test-arm64: ## cross-build everything for arm64, and run the basic cases there
test-arm64: TRIPLET := aarch64-linux-gnu
test-arm64: KERNEL := arm64
test-arm64: EMULATOR := qemu-system-arm

test-i386: ## run the basic cases with 32-bit programs on the 64-bit kernel
test-i386: TRIPLET := i686-linux-gnu

# The compilers go through the environment, which the kernel's build ignores.
test-arm64 test-i386: test-%:
	@scripts/need $(GUEST_PACKAGES) g++-$(TRIPLET) $(EMULATOR)
	@root=$$(scripts/foreign-system $*) && \
	export CC="$(TRIPLET)-gcc --sysroot=$$root" CXX="$(TRIPLET)-g++ --sysroot=$$root" && \
	STRIP=$(TRIPLET)-strip PKG_CONFIG_SYSROOT_DIR=$$root \
		PKG_CONFIG_LIBDIR=$$root/usr/lib/$$($$CXX -print-multiarch)/pkgconfig \
		$(MAKE) $(SUBMAKE_FLAGS) guest-files BUILD=$(BUILD)/$* KERNELS=$(KERNEL) && \
	BUILD=$(abspath $(BUILD))/$* KERNELS=$(KERNEL) USR=$$root/usr \
		TESTS='$(or $(value TESTS),$(FOREIGN_TESTS))' scripts/test
