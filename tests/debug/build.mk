# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# The cases in which several CPUs work on one object.
CONCURRENT_TESTS := /faults/|/verbs/(all|lost)|/recovery/

.PHONY: test-debug test-races

test-debug: ## run the guest cases on a kernel with KASAN, lockdep and fault injection
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) guest-files $(GUEST_PROGRAMS) KERNELS=kasan
	@BUILD=$(abspath $(BUILD)) KERNELS=kasan TESTS='$(value TESTS)' \
		CASES=$(CURDIR)/tests/debug/cases:$(CURDIR)/tests/guest/cases scripts/test

test-races: ## run the concurrent cases on a kernel with KCSAN
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) guest-files $(GUEST_PROGRAMS) KERNELS=kcsan
	@BUILD=$(abspath $(BUILD)) KERNELS=kcsan TESTS='$(or $(value TESTS),$(CONCURRENT_TESTS))' \
		scripts/test
