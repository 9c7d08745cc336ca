# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Small programs with one mistake each, for strict mode to catch.

EXAMPLE_SOURCES := $(wildcard examples/*.cpp)
EXAMPLES := $(EXAMPLE_SOURCES:%.cpp=$(BUILD)/%)
CXX_SOURCES += $(EXAMPLE_SOURCES)

$(EXAMPLES:=.o) $(EXAMPLE_SOURCES:%=lint-tidy/%): private override CXXFLAGS += -O0 -Wno-missing-field-initializers

$(EXAMPLES): %: %.o
	$(CXX) $(LDFLAGS) -o $@ $< -libverbs

.PHONY: examples
examples: $(EXAMPLES) ## build the wrong programs that "weft run --strict" catches
