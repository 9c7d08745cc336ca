# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

ENGINE_TEST_MAIN := $(BUILD)/tests/unit/engine/main.o
ENGINE_TEST_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard tests/unit/engine/*.c))

CXX_SOURCES += tests/unit/engine/main.cpp
HOST_TESTS += $(BUILD)/tests/engine-test
TEST_PACKAGES += libcmocka-dev

$(ENGINE_TEST_MAIN): private override CXXFLAGS += $(SANITIZE)

$(BUILD)/tests/engine-test: $(ENGINE_TEST_MAIN) $(ENGINE_TEST_OBJECTS) $(SANITIZED_ENGINE)
	$(CXX) $(LDFLAGS) $(SANITIZE) -o $@ $^ $(ENGINE_LIBS) -lcmocka

-include $(ENGINE_TEST_OBJECTS:.o=.d)

FABRIC_UNIT_SOURCES := $(wildcard tests/unit/fabric/*.cpp)
FABRIC_UNIT_OBJECTS := $(FABRIC_UNIT_SOURCES:%.cpp=$(BUILD)/%.o)

CXX_SOURCES += $(FABRIC_UNIT_SOURCES)
HOST_TESTS += $(BUILD)/tests/fabric-test

$(FABRIC_UNIT_OBJECTS) lint-tidy/tests/unit/fabric: private override CPPFLAGS += $(ENGINE_CPPFLAGS) -Itools
$(FABRIC_UNIT_OBJECTS): private override CXXFLAGS += -O0 -g1

$(BUILD)/tests/fabric-test: $(FABRIC_UNIT_OBJECTS) $(FABRIC_OBJECTS) \
		$(filter $(BUILD)/sanitized/kernel/subnet/%,$(SANITIZED_ENGINE))
	$(CXX) $(LDFLAGS) $(SANITIZE) -o $@ $^ $(TOOL_LIBS) -lgtest_main -lgtest -pthread

HOST_TESTS += tests/unit/command
tests/unit/command: | $(TOOL)
