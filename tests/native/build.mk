# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The cases that run under "weft run", with no guest.

NATIVE_PROGRAMS := $(addprefix $(BUILD)/tests/,verbs-test faults-test debug-test ofi-test mpi-test) $(BUILD)/storage/unpacked
include $(filter-out %/build.mk,$(wildcard tests/native/*.mk))

GUEST_PROGRAMS += user-tree
TEST_PACKAGES += util-linux gdb valgrind bsdutils hwloc-nox libcap2-bin strace prometheus-node-exporter

NATIVE_CASES := $(CURDIR)/tests/native/cases
# Takes a file of cases, and the name of one.
RUN_NATIVELY = BUILD=$(abspath $(BUILD)) $(CURDIR)/tests/native/run

.PHONY: user-tree native-files test-native test-podman

user-tree: tools device
	@$(MAKE) install-user PREFIX=$(abspath $(BUILD))/user DESTDIR=

native-files: user-tree $(NATIVE_PROGRAMS)

test-native: ## run only the cases for "weft run", the long ones too
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) native-files ALL=1
	@BUILD=$(abspath $(BUILD)) KERNELS= ALL=1 NATIVE_CASES=$(NATIVE_CASES) \
		TESTS='$(value TESTS)' scripts/test

# The others make namespaces or mounts of their own.
PODMAN_TESTS := /(cm|debuggers|device|middleware|programs|races|verbs|conda)/

test-podman: ## run those cases, and conda's, in rootless podman (needs micromamba)
	@scripts/need $(TEST_PACKAGES) podman crun catatonit
	@$(MAKE) $(SUBMAKE_FLAGS) native-files $(COMPAT_LINKS) $(COMPAT_PROGRAMS)
	@BUILD=$(abspath $(BUILD)) KERNELS= IN_PODMAN=1 LOGS=$(abspath $(BUILD))/logs/podman \
		NATIVE_CASES=$(NATIVE_CASES):$(CURDIR)/tests/compat/native \
		TESTS='$(or $(value TESTS),$(PODMAN_TESTS))' scripts/test
	@$(if $(value TESTS),,BUILD=$(abspath $(BUILD)) KERNELS= LOGS=$(abspath $(BUILD))/logs/pods \
		NATIVE_CASES=$(CURDIR)/tests/native/pods scripts/test)
