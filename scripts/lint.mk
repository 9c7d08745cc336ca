# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# "make lint" runs every linter. Each also has a target, such as lint-sparse.

LINTERS := $(addprefix lint-,structure checkpatch sparse format tidy scripts)
# Most of clang-tidy's time goes on headers, so each of these folders is read as one file.
TIDY_FOLDERS := $(addprefix tools/,admin debug doctor fabric run) lib/reasons tests/provider tests/sim tests/unit/fabric \
	$(addprefix lib/device/,base cm daemon/server debug link net node port sched sysfs verbs) \
	tests/native/device $(addprefix tests/guest/,debug fabric faults iwarp ofi verbs)
TIDY_FOLDER_TARGETS := $(addprefix lint-tidy/,$(TIDY_FOLDERS))
# Only this file of its folder is built with the core's shims.
TIDY_ALONE := tools/doctor/query.cpp
TIDY_TARGETS := $(addprefix lint-tidy/,$(sort $(filter-out $(TIDY_FOLDERS:=/%),$(CXX_SOURCES)) $(TIDY_ALONE)))

find_files = $(sort $(shell find $(wildcard $(1)) -type f \( $(2) \)))
directories_of = $(sort $(dir $(call find_files,lib tools tests,-name '$(1)')))
# A .h file is C++ when it stands beside C++ sources and no C ones.
CXX_DIRECTORIES = $(filter-out $(call directories_of,*.c),$(call directories_of,*.cpp))
CXX_FILES = $(call find_files,examples lib tools tests,-name '*.[ch]pp') \
	$(wildcard $(CXX_DIRECTORIES:%=%*.h))
C_FILES = $(filter-out $(CXX_FILES),$(call find_files,core include kernel tests,-name '*.[ch]'))
SHELL_FILES = $(shell grep -rlE '^.(!/bin/(ba)?sh| shellcheck shell=)' .ci debian examples kernel scripts tests tools)

.PHONY: lint lint-packages $(LINTERS) $(TIDY_TARGETS) $(TIDY_FOLDER_TARGETS)

lint-packages:
	@scripts/need $(LINT_PACKAGES)

lint: lint-packages ## check the structure, and run checkpatch, sparse, clang-format, clang-tidy, shellcheck and pyflakes
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going $(LINTERS)
	@echo "The linters found nothing"

lint-structure:
	scripts/check-structure

# Tracepoints have a layout of their own throughout the kernel.
lint-checkpatch:
	scripts/checkpatch $(filter-out kernel/port/trace.h,$(C_FILES))
	scripts/checkpatch --ignore PARENTHESIS_ALIGNMENT,OPEN_ENDED_LINE kernel/port/trace.h

lint-sparse:
	for kernel in $(KERNELS); do \
		directory=$$(scripts/kernel $$kernel) || exit; \
		$(MAKE) module BUILD=$(BUILD)/lint KDIR=$$directory/build \
			W=1 KCFLAGS=-Werror C=2 CF=-Wsparse-error || exit; \
	done

lint-format:
	clang-format --dry-run --Werror $(CXX_FILES) $(call find_files,examples,-name '*.java') </dev/null

lint-tidy: $(TIDY_TARGETS) $(TIDY_FOLDER_TARGETS)

$(TIDY_TARGETS): lint-tidy/%:
	clang-tidy --quiet $* -- $(CPPFLAGS) $(CXXFLAGS) -fno-caret-diagnostics

# The analyser looks into included sources only under this name. It stays within each function,
# or it would spend minutes following assertions into GoogleTest.
$(TIDY_FOLDER_TARGETS): UNIT = $(BUILD)/lint/$*/UnifiedSource.cpp
$(TIDY_FOLDER_TARGETS): lint-tidy/%:
	@mkdir -p $(dir $(UNIT))
	printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' \
		$(abspath $(filter-out $(TIDY_ALONE),$(filter $*/%,$(CXX_SOURCES)))) >$(UNIT)
	clang-tidy --quiet --config-file=.clang-tidy $(UNIT) -- $(CPPFLAGS) $(CXXFLAGS) -Wno-shadow \
		-fno-caret-diagnostics -Xclang -analyzer-config -Xclang ipa=none,max-nodes=20000

lint-scripts:
	shellcheck --external-sources $(SHELL_FILES)
	pyflakes3 $(call find_files,tests,-name '*.py')
