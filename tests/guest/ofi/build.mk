# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

OFI_TEST_SOURCES := $(wildcard tests/guest/ofi/*.cpp)
OFI_TEST_OBJECTS := $(OFI_TEST_SOURCES:%.cpp=$(BUILD)/%.o)

CXX_SOURCES += $(OFI_TEST_SOURCES)
GUEST_PROGRAMS += $(BUILD)/tests/ofi-test
TEST_PACKAGES += libfabric-bin libfabric-dev

# Optimising would take most of the build's time, and gain the tests little.
$(OFI_TEST_OBJECTS): private override CXXFLAGS += -O0 -g1

$(BUILD)/tests/ofi-test: $(OFI_TEST_OBJECTS)
	$(CXX) $(LDFLAGS) -o $@ $^ -lgtest -lfabric -pthread
