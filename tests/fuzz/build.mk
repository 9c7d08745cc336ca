# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# libFuzzer targets for the engine and the fabric, and the engine's line coverage.

ALL_FUZZERS := packet hello ring events mad control stream
FUZZERS := $(ALL_FUZZERS)## the targets that fuzz runs
FUZZ_DURATION := 600## the seconds that it gives to each

FUZZ_SOURCES := $(wildcard tests/fuzz/*.cpp)
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.cpp=$(BUILD)/%.o)
FUZZ_HARNESS := $(filter-out $(ALL_FUZZERS:%=$(BUILD)/tests/fuzz/%.o),$(FUZZ_OBJECTS))
FUZZ_ENGINE := $(ENGINE_SOURCES:%.c=$(BUILD)/fuzzed/%.o)
FUZZ_SWITCH := $(patsubst %,$(BUILD)/fuzzed/tools/%.o,ip \
	$(addprefix fabric/,counters fabric forwarding message packet port router routes switch topology))
FUZZ_PROGRAMS := $(ALL_FUZZERS:%=$(BUILD)/tests/fuzz/%)
FUZZ_PACKAGES := $(BUILD_PACKAGES) clang libclang-rt-14-dev llvm

CXX_SOURCES += $(FUZZ_SOURCES)
HOST_TESTS += $(BUILD)/tests/fuzzers
TEST_PACKAGES += $(FUZZ_PACKAGES)

$(FUZZ_OBJECTS) $(FUZZ_SOURCES:%=lint-tidy/%): private override CPPFLAGS += $(ENGINE_CPPFLAGS) -Itools
$(FUZZ_OBJECTS): private override CXX := clang++
$(FUZZ_OBJECTS): private override CXXFLAGS += -O1 -g1

# Only the engine and its host are instrumented, so that no time goes on the oracles.
$(BUILD)/fuzzed/%.o: %.c
	@mkdir -p $(@D)
	clang $(CPPFLAGS) $(ENGINE_CPPFLAGS) $(CFLAGS) $(ENGINE_CFLAGS) $(SANITIZE) \
		-fsanitize=fuzzer-no-link -MD -MP -c -o $@ $<

$(BUILD)/fuzzed/%.o: %.cpp
	@mkdir -p $(@D)
	clang++ $(CPPFLAGS) $(CXXFLAGS) -O0 -g1 $(SANITIZE) -fno-sanitize=undefined \
		-fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS -MMD -MP -c -o $@ $<

-include $(FUZZ_ENGINE:.o=.d) $(FUZZ_SWITCH:.o=.d)

$(BUILD)/tests/fuzz/control: $(FUZZ_SWITCH)
$(BUILD)/tests/fuzz/control: private ENGINE_LIBS += $(TOOL_LIBS)

# Clang 14's ASan collides with a PIE where the kernel randomises 32 bits of an address.
$(FUZZ_PROGRAMS): %: %.o $(FUZZ_HARNESS) $(FUZZ_ENGINE)
	clang++ $(LDFLAGS) $(SANITIZE) -fsanitize=fuzzer -no-pie -Wl,--wrap=weft_shortcut_deliver \
		-o $@ $^ $(ENGINE_LIBS)

$(BUILD)/tests/fuzzers: tests/fuzz/short-run $(FUZZ_PROGRAMS)
	install $< $@

.PHONY: fuzz coverage

fuzz: ## run each of FUZZERS for FUZZ_DURATION seconds
	@$(if $(filter-out $(ALL_FUZZERS),$(FUZZERS)),$(error FUZZERS may hold: $(ALL_FUZZERS)))
	@scripts/need $(FUZZ_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) $(FUZZERS:%=$(BUILD)/tests/fuzz/%)
	@tests/fuzz/long-run $(BUILD) $(FUZZ_DURATION) $(FUZZERS)

coverage: ## report the engine's line coverage by unit tests, simulator and fuzzers
	@scripts/need $(FUZZ_PACKAGES) libcmocka-dev libfmt-dev libgflags-dev
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(BUILD)/coverage CC=clang CXX=clang++ \
		SANITIZE='-fprofile-instr-generate -fcoverage-mapping' \
		$(addprefix $(BUILD)/coverage/tests/,engine-test simulator fuzzers)
	@tests/fuzz/coverage $(BUILD) $(ALL_FUZZERS)
