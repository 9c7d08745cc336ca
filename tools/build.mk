# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The weft command.

TOOL := $(BUILD)/tools/weft
# "weft doctor" examines the module with libkmod. "make dist" does without, since it has no static form.
WITH_KMOD := 1
TOOL_SOURCES := $(filter-out $(if $(WITH_KMOD),,tools/doctor/kernel.cpp),$(wildcard tools/*.cpp tools/*/*.cpp))
TOOL_OBJECTS := $(TOOL_SOURCES:%.cpp=$(BUILD)/%.o)
# The switch takes its frames, transport headers and ICRC from the core.
TOOL_CORE_OBJECTS := $(patsubst %.c,$(BUILD)/tools/%.o,\
	$(filter core/crc/% $(addprefix core/wire/,frame.c headers.c hello.c icrc.c),$(CORE_SOURCES)))
FABRIC_OBJECTS := $(filter $(BUILD)/tools/fabric/% %/host.o %/ip.o,$(TOOL_OBJECTS)) \
	$(TOOL_CORE_OBJECTS)
CAPTURE_OBJECTS := $(addprefix $(BUILD)/tools/debug/,frames.o pcap_file.o)
TOOL_LIBRARIES := fmt libevent_core libevent_openssl libibmad libibverbs libnl-genl-3.0 librdmacm \
	openssl zlib $(if $(WITH_KMOD),libkmod)
TOOL_INCLUDES = $(patsubst -I%,-isystem %,$(shell pkgconf --cflags $(TOOL_LIBRARIES)))
TOOL_CPPFLAGS = $(TOOL_INCLUDES) -DVERSION='"$(VERSION)"' -DPROVIDER_DIR='"$(PROVIDER_DIR)"'
TOOL_LIBS = -Wl,--as-needed $(shell pkgconf --libs $(TOOL_LIBRARIES))
CXX_SOURCES += $(TOOL_SOURCES)

# Only these get the core's shims, which hide system headers of the same names. The shims
# come first, since in a cross build pkgconf names the directory of those headers too.
$(addprefix $(BUILD)/tools/,host.o debug/frames.o doctor/query.o fabric/packet.o) \
	$(addprefix lint-tidy/tools/,host.cpp debug doctor/query.cpp fabric): private override CPPFLAGS += $(CORE_CPPFLAGS)
$(TOOL_OBJECTS): private override CPPFLAGS += $(TOOL_CPPFLAGS)
lint-tidy/tools/%: private override CPPFLAGS += $(TOOL_CPPFLAGS)
# Nothing in these is hot, and optimising their libraries would take longer than all the rest.
$(filter-out $(FABRIC_OBJECTS) $(CAPTURE_OBJECTS),$(TOOL_OBJECTS)): private override CXXFLAGS += -O0 -g1
$(BUILD)/tools/main.o: dkms.conf
$(BUILD)/tools/doctor/doctor.o: private override CPPFLAGS += $(if $(WITH_KMOD),,-DWITHOUT_KMOD)

$(TOOL_CORE_OBJECTS): $(BUILD)/tools/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CORE_CPPFLAGS) -O2 -g $(CFLAGS) $(CORE_CFLAGS) -MD -MP -c -o $@ $<

-include $(TOOL_CORE_OBJECTS:.o=.d)

$(TOOL): $(TOOL_OBJECTS) $(TOOL_CORE_OBJECTS) $(REASONS_OBJECTS)
	$(CXX) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
