# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

PROVIDER_TEST_SOURCES := $(wildcard tests/provider/*.cpp)
PROVIDER_TEST_OBJECTS := $(PROVIDER_TEST_SOURCES:%.cpp=$(BUILD)/%.o)

CXX_SOURCES += $(PROVIDER_TEST_SOURCES)
HOST_TESTS += $(BUILD)/tests/provider-test

$(PROVIDER_TEST_OBJECTS): override CXXFLAGS += -O0 -g1 -Wno-missing-field-initializers

# The provider's own objects, with their system calls led to the fake kernel.
$(BUILD)/tests/provider-test: $(PROVIDER_TEST_OBJECTS) $(PROVIDER_OBJECTS)
	$(CXX) $(LDFLAGS) -Wl,--wrap=ioctl,--wrap=mmap64 -o $@ $^ -lgtest_main -lgtest -libverbs -pthread
