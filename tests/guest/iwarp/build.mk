# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

IWARP_TEST_SOURCES := $(wildcard tests/guest/iwarp/*.cpp)
IWARP_TEST_OBJECTS := $(IWARP_TEST_SOURCES:%.cpp=$(BUILD)/%.o)

CXX_SOURCES += $(IWARP_TEST_SOURCES)
GUEST_PROGRAMS += $(BUILD)/tests/iwarp-test
GOOGLETEST_OBJECTS += $(IWARP_TEST_OBJECTS)

$(BUILD)/tests/iwarp-test: $(IWARP_TEST_OBJECTS) \
		$(patsubst %.cpp,$(BUILD)/%.o,$(wildcard tests/guest/verbs/support/*.cpp))
	$(CXX) $(LDFLAGS) -o $@ $^ -lgtest_main -lgtest -lrdmacm -libverbs -pthread

.PHONY: test-iwarp

test-iwarp: ## run every iWARP case, the long ones and those against siw too, on KERNEL
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) guest-files $(GUEST_PROGRAMS) KERNELS=$(KERNEL)
	@module=$$(scripts/siw-module $(KERNEL)) && cp "$$module" $(BUILD)/siw.ko
	@ALL=1 BUILD=$(abspath $(BUILD)) KERNELS=$(KERNEL) TESTS='/(iwarp|siw)/.*($(value TESTS))' \
		CASES=$(CURDIR)/tests/guest/cases:$(CURDIR)/tests/guest/iwarp/cases scripts/test
