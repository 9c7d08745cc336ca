# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

SIM_SOURCES := $(wildcard tests/sim/*.cpp)
SIM_OBJECTS := $(SIM_SOURCES:%.cpp=$(BUILD)/%.o)

CXX_SOURCES += $(SIM_SOURCES)
HOST_TESTS += $(BUILD)/tests/simulator
TEST_PACKAGES += libfmt-dev libgflags-dev

$(SIM_OBJECTS) lint-tidy/tests/sim: private override CPPFLAGS += $(ENGINE_CPPFLAGS)
$(SIM_OBJECTS): private override CXXFLAGS += -O1 -g1 $(SANITIZE)

$(BUILD)/tests/simulator: $(SIM_OBJECTS) $(SANITIZED_ENGINE)
	$(CXX) $(LDFLAGS) $(SANITIZE) -o $@ $^ $(ENGINE_LIBS) -lfmt -lgflags
