# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

.PHONY: soak test-endurance

RUN_SOAK = BUILD=$(abspath $(BUILD)) KERNELS=$(KERNEL) CASES=$(CURDIR)/tests/soak/cases \
	LOGS=$(abspath $(BUILD))/logs/$@ MINUTES=$(MINUTES) SEED=$(SEED)

soak: ## mix every operation and fault for MINUTES, on KERNEL
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) guest-files $(GUEST_PROGRAMS) KERNELS=$(KERNEL)
	@$(RUN_SOAK) TESTS=/soak/ scripts/test

test-endurance: ## run the long forms of the NVMe, loss and connection tests, on KERNEL
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) guest-files $(GUEST_PROGRAMS) KERNELS=$(KERNEL)
	@$(RUN_SOAK) TESTS='/endurance/.*($(value TESTS))' scripts/test
