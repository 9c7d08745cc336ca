# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# The libraries are for the programs that are only unpacked.
TEST_PACKAGES += fio qperf python3-pyverbs netbase libnvme1 libevent-core-2.1-7 libsqlite3-0 \
	libtirpc3 libwrap0
CXX_SOURCES += tests/guest/storage/rds_test.cpp
GUEST_PROGRAMS += $(BUILD)/storage/unpacked $(BUILD)/tests/rds-test

$(BUILD)/storage/unpacked: tests/guest/storage/unpack
	$< $(@D)
	touch $@

$(BUILD)/tests/rds-test: $(BUILD)/tests/guest/storage/rds_test.o
	$(CXX) $(LDFLAGS) -o $@ $^ -lgtest_main -lgtest -pthread
