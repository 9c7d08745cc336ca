# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The same libfabric program in C++ and in Java.

JAVAC := javac## the compiler for example-ofi, from JDK 22 or later
OFI_EXAMPLE := $(BUILD)/examples/ofi
CXX_SOURCES += examples/ofi/ping_pong.cpp

$(OFI_EXAMPLE)/ping_pong: $(OFI_EXAMPLE)/ping_pong.o
	$(CXX) $(LDFLAGS) -o $@ $^ -lfabric -pthread

$(OFI_EXAMPLE)/PingPong.class: $(wildcard examples/ofi/*.java)
	$(JAVAC) --release 22 -Xlint:all -Werror -d $(@D) $^

.PHONY: example-ofi
example-ofi: $(OFI_EXAMPLE)/ping_pong $(OFI_EXAMPLE)/PingPong.class ## build the libfabric example, in C++ and Java
