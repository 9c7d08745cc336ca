# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The cases for strict mode run the examples, on both hosts.

include examples/build.mk

NATIVE_PROGRAMS += $(EXAMPLES)
GUEST_PROGRAMS += $(EXAMPLES)
