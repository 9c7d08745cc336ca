# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The engine, unchanged, as part of a user-space program.

ENGINE_SOURCES := $(wildcard kernel/engine/*.c kernel/rdmap/*.c tests/host/*.c) \
	kernel/crc/constants.c $(addprefix kernel/subnet/,mad.c pma.c port_info.c sma.c) \
	$(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),$(wildcard kernel/crc/*pclmul*.c))
ENGINE_CPPFLAGS := -isystem tests/host/include -Ikernel -Itests
# With the kernel's dialect, and its rules for aliasing and unused parameters.
ENGINE_CFLAGS := -std=gnu11 -fno-strict-aliasing -Wall -Wextra -Wno-unused-parameter -Werror
ENGINE_LIBS := -lz

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZED_ENGINE := $(ENGINE_SOURCES:%.c=$(BUILD)/sanitized/%.o)

TEST_PACKAGES += zlib1g-dev
CFLAGS ?= -O1 -g

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(ENGINE_CPPFLAGS) $(CFLAGS) $(ENGINE_CFLAGS) $(SANITIZE) -MD -MP -c -o $@ $<

-include $(SANITIZED_ENGINE:.o=.d)
