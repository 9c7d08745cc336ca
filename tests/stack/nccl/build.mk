# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# NCCL's headers come in a download of over 300 MB, so clang-tidy reads its test in nccl-program
# and not in "make lint".

NCCL_SOURCE := tests/stack/nccl/nccl_test.cpp
NCCL_FLAGS = -isystem $(STACK)/nccl/include -isystem $(STACK)/nccl/targets/x86_64-linux/include
$(STACK)/nccl: ENVIRONMENT := nccl-2.32+cuda-cudart-dev-12+cuda-crt-dev_linux-64-12

.PHONY: test-nccl nccl-program

test-nccl: ## run NCCL under "weft run" (needs an NVIDIA GPU and micromamba)
	@nvidia-smi -L 2>/dev/null | grep -q '^GPU' || \
		{ echo 'test-nccl needs an NVIDIA GPU, and "nvidia-smi -L" lists none' >&2; exit 1; }
	@scripts/need $(BUILD_PACKAGES) iproute2 util-linux
	@$(MAKE) $(SUBMAKE_FLAGS) user-tree $(STACK)/nccl-test
	@BUILD=$(abspath $(BUILD)) KERNELS= LOGS=$(abspath $(BUILD))/logs/nccl \
		NATIVE_CASES=$(CURDIR)/tests/stack/nccl scripts/test
	@cat $(BUILD)/logs/nccl/native/nccl/collectives.log

nccl-program: $(STACK)/nccl-test ## build and lint that test's program, with no GPU
	@scripts/need clang-tidy
	clang-tidy --quiet $(NCCL_SOURCE) -- $(CPPFLAGS) $(CXXFLAGS) $(NCCL_FLAGS) -fno-caret-diagnostics

$(STACK)/nccl-test: $(NCCL_SOURCE) | $(STACK)/nccl
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) $(NCCL_FLAGS) $(LDFLAGS) -o $@ $< -L$(STACK)/nccl/lib \
		-Wl,-rpath,$(abspath $(STACK))/nccl/lib -lnccl -lcudart
