# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# "make help" lists the targets and variables, from the ## comments below.

BUILD := build## where output goes
KDIR ?= /lib/modules/$(shell uname -r)/build## the kernel headers to build against
DESTDIR ?=## the root that install writes under
PREFIX := $(HOME)/.local## where install-user writes
PROVIDER_DIR ?= /usr/lib/$(shell $(CXX) -print-multiarch)/libibverbs## where libibverbs finds providers
WIRESHARK_DIR ?= $(dir $(PROVIDER_DIR))wireshark/plugins## where Wireshark finds Lua dissectors
KERNEL := 6.12## the guest's kernel: 6.1, 6.12, 7.x, rt, kasan, kcsan or a kernel directory
KERNELS := 6.1 6.12## the kernels that test and lint use
TESTS :=## a regular expression that selects tests by name
SKIP :=## a regular expression for cases that test leaves out
ROWS :=## a regular expression that selects rows of the benchmark
ROUNDS := 5## how many runs each median of the benchmark is taken from
DURATION := 2## the seconds that each of those runs lasts
MINUTES := 30## how long the soak lasts
SEED := 1## the number that fixes the order of its steps

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
CXXFLAGS ?= -O2 -g
STRIP ?= strip
override CPPFLAGS += -Iinclude
override CXXFLAGS += -std=c++20 -Wall -Wextra -Wshadow -Werror

BUILD_PACKAGES := g++ make pkgconf libelf1 libibverbs-dev libcli11-dev libevent-dev libfmt-dev \
	libibmad-dev libibumad-dev libkmod-dev libnl-genl-3-dev librdmacm-dev libssl-dev \
	nlohmann-json3-dev zlib1g-dev
GUEST_PACKAGES := $(BUILD_PACKAGES) qemu-system-x86 busybox-static kmod xz-utils iproute2 ethtool \
	procps ibverbs-utils ibverbs-providers rdmacm-utils perftest infiniband-diags libopensm9 \
	libosmcomp5 libosmvendor5 libwrap0
TEST_PACKAGES := $(GUEST_PACKAGES) libcmocka-dev libgtest-dev jq tcpdump tshark python3-scapy
LINT_PACKAGES = $(TEST_PACKAGES) sparse clang-format clang-tidy shellcheck perl pyflakes3

# Each build.mk adds to these. The provider's also sets PROVIDER and PROVIDER_ABIS.
CXX_SOURCES :=
HOST_TESTS :=
GUEST_PROGRAMS :=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory

# These come first, since others use their variables.
include $(wildcard core/build.mk lib/*/build.mk tools/build.mk tests/host/build.mk)
include $(filter-out tests/host/%,$(wildcard tests/*/build.mk tests/guest/*/build.mk))

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

-include $(CXX_SOURCES:%.cpp=$(BUILD)/%.d)

.PHONY: all module provider tools device clean help

# Whoever sets KDIR wants the module, so a wrong one stays an error.
WITH_MODULE := $(filter-out file,$(origin KDIR))$(wildcard $(KDIR)/include/generated/utsrelease.h)

all: $(if $(WITH_MODULE),module) provider tools device ## build the provider, the weft command, the user-space device and, given kernel headers, the module
ifeq ($(WITH_MODULE),)
	@echo 'The kernel module was left out, since $(KDIR) holds no kernel headers.'
	@echo 'For the module, install them or set KDIR. This needs none: $(TOOL) run -- PROGRAM'
endif

RELEASE = $(or $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	'$(KDIR)/include/generated/utsrelease.h' 2>/dev/null), \
	$(error $(KDIR) holds no kernel headers. Install them, set KDIR, or try "make demo"))
MODULE_TREE = $(abspath $(BUILD))/$(RELEASE)

# kbuild writes beside its sources, so each kernel gets a tree of links to them.
module: ## build only weft.ko
	@mkdir -p $(MODULE_TREE)
	@find $(MODULE_TREE) -xtype l -delete
	@cp -rsf $(addprefix $(CURDIR)/,core include kernel) $(MODULE_TREE)
	@$(MAKE) -C $(KDIR) M=$(MODULE_TREE)/kernel modules

provider: $(PROVIDER) ## build only the provider

tools: $(TOOL) ## build only the weft command

device: $(DEVICE_LIBRARY) $(DAEMON) $(PROVIDER_LINKS) ## build only what "weft run" gives a program

include scripts/install.mk

clean: ## remove what was built
	rm -rf $(BUILD)

help: ## list the targets and variables
	@echo Targets:
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile $(filter %.mk,$(MAKEFILE_LIST)) | \
		expand -t 18 | sed 's/^/  /'
	@echo Variables:
	@sed -n 's/^\([A-Z_]*\) [:?]=.*## /\1\t/p' Makefile $(filter %.mk,$(MAKEFILE_LIST)) | \
		expand -t 18 | sed 's/^/  /'

# The targets below install packages first, so they build in a make of their own.
SUBMAKE_FLAGS = -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
GUEST = scripts/guest -k $(KERNEL) -e BUILD=$(abspath $(BUILD))

.PHONY: guest-files guest-provider test-programs demo test test-all test-harness

# Guests take Weft from what install stages, with a module for each of KERNELS.
# Its debugging data would make every load slow.
guest-files: guest-provider
	@for kernel in $(KERNELS); do \
		directory=$$(scripts/kernel $$kernel) || exit; \
		echo "Building the module for Linux $${directory##*/}" >&2; \
		$(MAKE) install-module KDIR=$$directory/build DESTDIR=$(BUILD)/stage || exit; \
		$(STRIP) --strip-debug $(BUILD)/stage/lib/modules/$${directory##*/}/updates/weft.ko || exit; \
	done

guest-provider: provider tools $(SUBNET_PROGRAMS)
	@$(MAKE) install-provider install-tools DESTDIR=$(BUILD)/stage
	@$(STRIP) $(BUILD)/stage/usr/bin/weft

test-programs: $(HOST_TESTS) $(GUEST_PROGRAMS)

demo: ## move data with "weft run", and then with the module in a throwaway guest
	@scripts/need $(GUEST_PACKAGES) jq
	@$(MAKE) $(SUBMAKE_FLAGS) user-tree
	@$(RUN_NATIVELY) tests/native/demo.sh demo
	@$(MAKE) $(SUBMAKE_FLAGS) guest-files KERNELS=$(KERNEL)
	@echo "Booting a guest"
	@$(GUEST) -o $(BUILD)/logs/demo tests/guest/demo

include scripts/session.mk

test: ## run the tests, here and in guests
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) guest-files test-programs native-files
	@BUILD=$(abspath $(BUILD)) KERNELS='$(KERNELS)' TESTS='$(value TESTS)' SKIP='$(value SKIP)' \
		BRIEF=$(if $(value TESTS),,1) NATIVE_CASES=$(NATIVE_CASES) scripts/test $(HOST_TESTS)

test-all: test-harness ## run every case on every kernel, the long ones too
	@ALL=1 $(MAKE) test

test-harness: ## check that the test runner catches failures, warnings, crashes and hangs
	@scripts/need $(GUEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) guest-files KERNELS=6.12
	@BUILD=$(abspath $(BUILD)) tests/guest/harness/run

include scripts/lint.mk
