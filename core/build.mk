# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# How to compile the core into a program. kernel/Kbuild does it for the module.

X86_CRC_SOURCES := $(wildcard core/crc/*pclmul*.c)
CORE_SOURCES := $(filter-out $(X86_CRC_SOURCES),$(wildcard core/*.c core/*/*.c)) \
	$(if $(filter x86_64-%,$(shell $(CXX) -dumpmachine)),$(X86_CRC_SOURCES))
CORE_CPPFLAGS := -isystem core/shim -I.
# With the kernel's dialect, and its rules for aliasing and unused parameters.
CORE_CFLAGS := -std=gnu11 -fno-strict-aliasing -Wall -Wextra -Wno-unused-parameter \
	-Wno-missing-field-initializers -Werror
CORE_LIBS := -lz
