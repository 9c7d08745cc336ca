# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

MPI_TEST_SOURCE := tests/guest/mpi/mpi_test.cpp
MPI_TEST_OBJECT := $(BUILD)/tests/guest/mpi/mpi_test.o

TEST_PACKAGES += ucx-utils openmpi-bin libopenmpi-dev
CXX_SOURCES += $(MPI_TEST_SOURCE)
GUEST_PROGRAMS += $(BUILD)/tests/mpi-test

$(MPI_TEST_OBJECT) lint-tidy/$(MPI_TEST_SOURCE): override CPPFLAGS += -DOMPI_SKIP_MPICXX \
	$(patsubst -I%,-isystem %,$(shell pkgconf --cflags ompi-c))

$(BUILD)/tests/mpi-test: $(MPI_TEST_OBJECT)
	$(CXX) $(LDFLAGS) -o $@ $^ $$(pkgconf --libs ompi-c)
