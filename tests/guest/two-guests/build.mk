# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
HOST_TESTS += tests/guest/two-guests/two-guests
