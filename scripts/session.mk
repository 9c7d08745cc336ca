# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# "make shell" and "make run".

MODE := roce## the mode in shell and run: roce, ib or iwarp
DRIVER := weft## their driver: weft, or rxe to compare with
HOSTS := 2## how many hosts they have, from 1 to 8
MTU := 1500## the MTU of those hosts' links, from 1280 to 65535
RESULTS :=## the folder that they see as /results, in place of one in build/logs

.PHONY: shell run check-session

# $(call require,VARIABLE,VALUES,DESCRIPTION)
require = $(if $(and $(filter 1,$(words $($(1)))),$(filter $(2),$($(1)))),,$(error $(1) is $(3), not "$($(1))"))

check-session:
	@$(call require,MODE,roce ib iwarp,roce or ib or iwarp)
	@$(call require,DRIVER,weft rxe,weft or rxe)
	@$(if $(filter rxe,$(DRIVER)),$(call require,MODE,roce,roce for rxe))
	@$(call require,HOSTS,1 2 3 4 5 6 7 8,a number from 1 to 8)
	@$(call require,MTU,$(shell seq 1280 65535),a number from 1280 to 65535)
	@scripts/need $(GUEST_PACKAGES)

STAGE_WEFT = [ $(DRIVER) != weft ] || BUILD=$(abspath $(BUILD)) scripts/stage-once $(KERNEL) \
	$(MAKE) $(SUBMAKE_FLAGS) guest-files KERNELS=$(KERNEL)
SESSION = $(GUEST) $(foreach name,MODE DRIVER HOSTS MTU,-e $(name)=$($(name))) -o "$$GUEST_RESULTS" -t 0

# Through the environment and unexpanded, so that quotes and dollars arrive as typed.
unexport CMD RESULTS
shell run: MAKEOVERRIDES := BUILD=$(BUILD)
shell run: export GUEST_RESULTS = $(or $(value RESULTS),$(BUILD)/logs/$@)
run: export GUEST_COMMAND = $(value CMD)

shell: check-session ## open a prompt in that guest, with its devices up
	@+$(STAGE_WEFT)
	@echo "Booting a guest"
	@$(SESSION) -i tests/guest/session/start

run: check-session ## run CMD='...' in that guest, and fail if it does
	@$(if $(value CMD),,$(error Say what to run: make run CMD='ibv_devinfo'))
	@+$(STAGE_WEFT)
	@$(SESSION) tests/guest/session/start "$$GUEST_COMMAND"
