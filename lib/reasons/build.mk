# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The words for reasons, which the weft command and the user-space device share.

REASONS_SOURCES := $(wildcard lib/reasons/*.cpp)
REASONS_OBJECTS := $(REASONS_SOURCES:%.cpp=$(BUILD)/%.o)
CXX_SOURCES += $(REASONS_SOURCES)

$(REASONS_OBJECTS): private override CXXFLAGS += -Os -fPIC -fvisibility=hidden -fno-exceptions
$(DEVICE_LIBRARY): $(REASONS_OBJECTS)
