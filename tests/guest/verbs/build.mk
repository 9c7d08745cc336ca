# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

VERBS_TEST_SOURCES := $(wildcard tests/guest/verbs/*.cpp tests/guest/verbs/support/*.cpp)
VERBS_TEST_OBJECTS := $(VERBS_TEST_SOURCES:%.cpp=$(BUILD)/%.o)
VERBS_TEST_HEADER := $(BUILD)/tests/guest/verbs/gtest.h

CXX_SOURCES += $(VERBS_TEST_SOURCES)
GUEST_PROGRAMS += $(BUILD)/tests/verbs-test
GOOGLETEST_OBJECTS += $(VERBS_TEST_OBJECTS)

# Parsing GoogleTest and optimising would take most of the build's time, and gain the tests little.
$(GOOGLETEST_OBJECTS) $(VERBS_TEST_HEADER).gch: private override CXXFLAGS += -O0 -g1
$(GOOGLETEST_OBJECTS): private override CPPFLAGS += -include $(VERBS_TEST_HEADER)
$(GOOGLETEST_OBJECTS): $(VERBS_TEST_HEADER).gch

$(VERBS_TEST_HEADER).gch:
	@mkdir -p $(@D)
	echo '#include <gtest/gtest.h>' >$(VERBS_TEST_HEADER)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -o $@ $(VERBS_TEST_HEADER)

$(BUILD)/tests/verbs-test: $(VERBS_TEST_OBJECTS)
	$(CXX) $(LDFLAGS) -o $@ $^ -lgtest_main -lgtest -lrdmacm -libverbs -pthread
