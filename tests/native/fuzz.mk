# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The fuzzer for the user-space device's commands. It has that device for the core's host, where the
# other fuzzers have the tests'.

COMMANDS_FUZZER := $(BUILD)/tests/fuzz/commands
COMMANDS_FUZZER_UNIT := $(BUILD)/fuzzed/device.cpp
COMMANDS_FUZZER_SOURCES := tests/native/fuzz_commands.cpp lib/device/node/host.cpp $(REASONS_SOURCES) \
	$(filter-out %/background.cpp %/datagram.cpp,\
	$(wildcard $(patsubst %,lib/device/%/*.cpp,base debug link memory net port sched verbs)))

CXX_SOURCES += tests/native/fuzz_commands.cpp

$(COMMANDS_FUZZER) lint-tidy/tests/native/fuzz_commands.cpp: private override CPPFLAGS += $(DEVICE_CPPFLAGS)
$(COMMANDS_FUZZER) lint-tidy/tests/native/fuzz_commands.cpp: private override CXXFLAGS += $(DEVICE_CXXFLAGS)

# As one file, since most of the time would go on headers. The core that it links has no iWARP.
$(COMMANDS_FUZZER): $(COMMANDS_FUZZER_SOURCES) $(wildcard lib/device/*/*.h) \
		$(DEVICE_CORE_OBJECTS:$(BUILD)/lib/device/%=$(BUILD)/fuzzed/%)
	@mkdir -p $(@D)
	printf '#include "%s"\n' $(COMMANDS_FUZZER_SOURCES) >$(COMMANDS_FUZZER_UNIT)
	clang++ $(CPPFLAGS) $(CXXFLAGS) -O0 -g1 -Wno-shadow $(LDFLAGS) $(SANITIZE) -fsanitize=fuzzer -no-pie \
		-Wl,--gc-sections -o $@ $(COMMANDS_FUZZER_UNIT) $(filter %.o,$^) $(CORE_LIBS)
