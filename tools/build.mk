# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The weft command.

TOOL := $(BUILD)/tools/weft
TOOL_SOURCES := $(wildcard tools/*.cpp tools/*/*.cpp)
TOOL_OBJECTS := $(TOOL_SOURCES:%.cpp=$(BUILD)/%.o)
FABRIC_OBJECTS := $(filter $(BUILD)/tools/fabric/% %/ip.o,$(TOOL_OBJECTS))
TOOL_LIBRARIES := fmt libevent_core libevent_openssl libibmad libibverbs libkmod libnl-genl-3.0 \
	librdmacm openssl zlib
TOOL_CPPFLAGS = $(patsubst -I%,-isystem %,$(shell pkgconf --cflags $(TOOL_LIBRARIES))) \
	-DVERSION='"$(VERSION)"' -DPROVIDER_DIR='"$(PROVIDER_DIR)"'
TOOL_LIBS = -Wl,--as-needed $(shell pkgconf --libs $(TOOL_LIBRARIES))
CXX_SOURCES += $(TOOL_SOURCES)

$(TOOL_OBJECTS): private override CPPFLAGS += $(TOOL_CPPFLAGS)
lint-tidy/tools/%: private override CPPFLAGS += $(TOOL_CPPFLAGS)
# Nothing in these is hot, and optimising their libraries would take longer than all the rest.
$(filter-out $(FABRIC_OBJECTS),$(TOOL_OBJECTS)): private override CXXFLAGS += -O0 -g1
$(BUILD)/tools/main.o: dkms.conf

$(TOOL): $(TOOL_OBJECTS)
	$(CXX) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
