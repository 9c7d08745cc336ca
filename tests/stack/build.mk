# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Programs whose downloads are too large for "make test" and for CI.

include examples/ofi/build.mk

STACK := $(BUILD)/stack
STACK_PACKAGES = $(TEST_PACKAGES) libgloo-dev
# These are for the programs that are only unpacked.
STACK_PACKAGES += libaio1 liblz4-1 libpmem1
LINT_PACKAGES += libgloo-dev
STACK_SOURCES := tests/stack/scalable_test.cpp tests/stack/gloo_test.cpp
STACK_PROGRAMS := $(addprefix $(STACK)/,scalable-test mpich-test ucc-test gloo-test)
CXX_SOURCES += $(STACK_SOURCES)

# The cases find each environment by a link, since a guest cannot tell where the cache is.
STACK_LINKS := $(addprefix $(STACK)/,intel-mpi libfabric java mpich ucc)
$(STACK)/intel-mpi: ENVIRONMENT := impi_rt-2021.17
$(STACK)/libfabric: ENVIRONMENT := libfabric-2.6
$(STACK)/java: ENVIRONMENT := openjdk-25
$(STACK)/mpich: ENVIRONMENT := mpich-5.0+mpi4py-4.1
$(STACK)/ucc: ENVIRONMENT := openmpi-5.0+ucc-1.8

.PHONY: test-stack stack-files $(STACK_LINKS) $(STACK)/nccl

test-stack: ## test Intel MPI, psm3, Java, MPICH and other large programs (needs micromamba)
	@scripts/need $(STACK_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) stack-files user-tree guest-files KERNELS=$(KERNEL)
	@BUILD=$(abspath $(BUILD)) KERNELS=$(KERNEL) TESTS='$(value TESTS)' \
		CASES=$(CURDIR)/tests/stack/cases LOGS=$(abspath $(BUILD))/logs/stack \
		NATIVE_CASES=$(CURDIR)/tests/stack/native scripts/test

stack-files: $(STACK_LINKS) $(STACK_PROGRAMS) $(STACK)/unpacked/complete
	@$(MAKE) example-ofi JAVAC=$(STACK)/java/bin/javac

$(STACK_LINKS) $(STACK)/nccl:
	@mkdir -p $(@D)
	directory=$$(scripts/conda $(ENVIRONMENT)) && ln -sfn "$$directory" $@

$(STACK)/unpacked/complete: tests/stack/unpack
	$< $(@D)

$(STACK_SOURCES:%.cpp=$(BUILD)/%.o): private override CXXFLAGS += -O1 -g1

$(STACK)/scalable-test: $(BUILD)/tests/stack/scalable_test.o
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -o $@ $^ -lfabric -pthread

$(STACK)/gloo-test: $(BUILD)/tests/stack/gloo_test.o
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -o $@ $^ -lgloo -pthread

# Intel MPI comes without headers, and has MPICH's ABI. So this program serves both.
$(STACK)/mpich-test: tests/guest/mpi/mpi_test.cpp | $(STACK)/mpich
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -O1 -g1 $(LDFLAGS) -DMPICH_SKIP_MPICXX -isystem $(STACK)/mpich/include \
		-o $@ $< -L$(STACK)/mpich/lib -Wl,-rpath,$(abspath $(STACK))/mpich/lib -lmpi

# Debian's Open MPI has the same ABI, and so serves to compile it.
$(STACK)/ucc-test: $(BUILD)/tests/guest/mpi/mpi_test.o | $(STACK)/ucc
	$(CXX) $(LDFLAGS) -o $@ $^ -L$(STACK)/ucc/lib -Wl,-rpath,$(abspath $(STACK))/ucc/lib -lmpi

include tests/stack/nccl/build.mk
