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

# The long runs move millions of packets, so they do without the sanitizers.
FAST_SIM_OBJECTS := $(patsubst %,$(BUILD)/fast-sim/%.o,$(SIM_SOURCES) $(ENGINE_SOURCES))

$(BUILD)/fast-sim/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(ENGINE_CPPFLAGS) -O2 $(ENGINE_CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/fast-sim/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(ENGINE_CPPFLAGS) $(CXXFLAGS) -O1 -g0 -MD -MP -c -o $@ $<

$(BUILD)/tests/fast-simulator: $(FAST_SIM_OBJECTS)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -o $@ $^ $(ENGINE_LIBS) -lfmt -lgflags

-include $(FAST_SIM_OBJECTS:.o=.d)

.PHONY: test-sim

test-sim: ## run 20,000 schedules and every bottleneck case in the simulator
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)/tests/fast-simulator
	$(BUILD)/tests/fast-simulator --count 20000
	$(BUILD)/tests/fast-simulator --bottleneck '*'
