# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
HOST_TESTS += $(if $(ALL),tests/guest/two-guests/two-guests)
