# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The weft command.

TOOL := $(BUILD)/tools/weft
TOOL_SOURCES := $(wildcard tools/*.cpp tools/*/*.cpp)
TOOL_OBJECTS := $(TOOL_SOURCES:%.cpp=$(BUILD)/%.o)
TOOL_LIBRARIES := fmt libevent_core libevent_openssl libibmad libnl-genl-3.0 openssl zlib
TOOL_CPPFLAGS = $(patsubst -I%,-isystem %,$(shell pkgconf --cflags $(TOOL_LIBRARIES)))
TOOL_LIBS = -Wl,--as-needed $(shell pkgconf --libs $(TOOL_LIBRARIES))
CXX_SOURCES += $(TOOL_SOURCES)

$(TOOL_OBJECTS) lint-tidy/tools/fabric: private override CPPFLAGS += $(TOOL_CPPFLAGS)
# It only reads options, and optimising the library for that would take longer than all the rest.
$(BUILD)/tools/main.o: private override CXXFLAGS += -O0 -g1

$(TOOL): $(TOOL_OBJECTS)
	$(CXX) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
