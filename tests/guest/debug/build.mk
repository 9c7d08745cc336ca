# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# These tests build on the verbs test's support code, and are built as that is.

DEBUG_TEST_SOURCES := $(wildcard tests/guest/debug/*.cpp)
DEBUG_TEST_OBJECTS := $(DEBUG_TEST_SOURCES:%.cpp=$(BUILD)/%.o)

CXX_SOURCES += $(DEBUG_TEST_SOURCES)
GUEST_PROGRAMS += $(BUILD)/tests/debug-test
GOOGLETEST_OBJECTS += $(DEBUG_TEST_OBJECTS)

$(DEBUG_TEST_OBJECTS) lint-tidy/tests/guest/debug: \
	private override CXXFLAGS += -Wno-missing-field-initializers

$(BUILD)/tests/debug-test: $(DEBUG_TEST_OBJECTS) \
		$(patsubst %.cpp,$(BUILD)/%.o,$(wildcard tests/guest/verbs/support/*.cpp))
	$(CXX) $(LDFLAGS) -o $@ $^ -lgtest_main -lgtest -lrdmacm -libverbs -pthread
