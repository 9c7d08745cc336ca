# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
#
# Selections of the verbs tests that several files of cases run.

# Each operation on each transport, briefly.
BASICS='Data.Sizes*Classic:Data.BothDirections/*Classic:Atomic.Each*Classic:OwnAddress.*'
