# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

ENGINE_TEST_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard tests/unit/engine/*.c))

HOST_TESTS += $(BUILD)/tests/engine-test
TEST_PACKAGES += libcmocka-dev

$(BUILD)/tests/engine-test: $(ENGINE_TEST_OBJECTS) $(SANITIZED_ENGINE)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(SANITIZE) -o $@ $^ $(ENGINE_LIBS) -lcmocka

-include $(ENGINE_TEST_OBJECTS:.o=.d)
