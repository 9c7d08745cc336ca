# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The tests of the ways to get Weft. Their cases see DIST_TEST as the build, and its "user" is the archive's tree.

DIST_TEST := $(abspath $(BUILD))/dist-test
OLDEST_DEBIAN := bullseye
NEWEST_DEBIAN := trixie
archive_for = $(abspath $(BUILD))/dist/weft-$(VERSION)-linux-$(1).tar.gz
# $(call link_to,NAME,COMMAND): a case cannot tell where the cache is, so it follows these links.
link_to = mkdir -p $(DIST_TEST) && directory=$$($(2)) && ln -sfn "$$directory" $(DIST_TEST)/$(1)
# $(call run_dist_cases,FOLDERS,MACHINE,REGEX)
run_dist_cases = BUILD=$(DIST_TEST) LOGS=$(abspath $(BUILD))/logs/$@ KERNELS= NATIVE_CASES=$(1) \
	ARCHIVE=$(call archive_for,$(2)) TESTS='$(or $(value TESTS),$(3))' scripts/test
DIST_CASES := $(CURDIR)/tests/dist/cases

.PHONY: test-dist test-dist-arm64 test-action test-conda

test-dist: dist ## test that archive on glibc 2.28, and on an old and a new Debian (needs micromamba)
	@scripts/need mmdebstrap bubblewrap busybox-static binutils gcc procps iproute2 jq ibverbs-utils \
		rdmacm-utils perftest
	@$(call link_to,oldest,tests/dist/system $(OLDEST_DEBIAN))
	@$(call link_to,newest,tests/dist/system $(NEWEST_DEBIAN))
	@$(call link_to,glibc-2.28,tests/dist/system glibc-2.28)
	@$(call link_to,rdma-core,scripts/conda rdma-core-53+coreutils-9)
	@rm -rf $(DIST_TEST)/user && mkdir $(DIST_TEST)/user
	@tar -xf $(call archive_for,x86_64) -C $(DIST_TEST)/user --strip-components=1
	@$(call run_dist_cases,$(DIST_CASES):$(NATIVE_CASES),x86_64,/(archive|programs|sysfs)/)

test-dist-arm64: dist-arm64 ## test the archive for arm64, in a guest (needs micromamba)
	@scripts/need binutils iproute2 kmod xz-utils busybox-static qemu-system-arm
	@scripts/foreign-system arm64 >/dev/null
	@$(call run_dist_cases,$(DIST_CASES),aarch64,/arm64) tests/dist/arm64-guest

test-action: dist ## test the GitHub Action, and the lines for other kinds of CI (needs micromamba)
	@scripts/need $(BUILD_PACKAGES) mmdebstrap bubblewrap git iproute2 python3-yaml ibverbs-utils \
		rdmacm-utils podman crun catatonit
	@$(call link_to,newest,tests/dist/system $(NEWEST_DEBIAN))
	@$(call link_to,actionlint,scripts/conda actionlint-1.7)
	@$(MAKE) $(SUBMAKE_FLAGS) tools device
	@$(call run_dist_cases,$(DIST_CASES),x86_64,/action/)

test-conda: conda ## install that package beside MVAPICH, and run a job (needs micromamba)
	@scripts/need binutils iproute2
	@rm -rf $(DIST_TEST)/environment
	@bash -c 'source scripts/common.sh && micromamba create --quiet --yes --root-prefix "$$CACHE/conda/.root" \
		--prefix $(DIST_TEST)/environment --override-channels --channel $(abspath $(BUILD))/conda \
		--channel conda-forge weft=$(VERSION) mvapich=4.1'
	@$(call run_dist_cases,$(DIST_CASES),x86_64,/conda/)
