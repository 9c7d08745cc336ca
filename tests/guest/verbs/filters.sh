# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
#
# Selections of the verbs tests that several files of cases run.

# Each operation on each transport, briefly.
BASICS='Data.Sizes*Classic:Data.BothDirections/*Classic:Atomic.Each*Classic:OwnAddress.*'
# These need more than two hosts, Debian 12's libibverbs and any kernel; or much time.
BY_NAME='Huge.*:ThreeHosts.*:Dmabuf*:Flush.*:Migration.*:Backlog.*'
# The verbs that few software devices have, as far as they must succeed on a bad link.
RARE_VERBS='Paging.*:PagedTransport.*/Rc:XrcMix.*:Xrc.Another*:DeviceMemory.Carries*:ParentDomain.*'
RARE_VERBS+=':Import.*:Timing.*:AtomicWrite.IsExecuted*:State.Drained*/Rc*'
# A QP that refuses a request sends its NAK only once, so these need a link that loses nothing.
RARE_VERBS+='-Paging.ImplicitRegionExcludes*:Paging.UnmappedTarget*:DeviceMemory.CarriesNothing*'
# These are about how the module pins and fetches pages, and about using another process's region.
MODULE_ONLY='SlowPage.*:StuckPages.*:Paging.SparseRegionNeedsNoLockedMemory:Paging.PrefetchCanBeKilled'
MODULE_ONLY+=':Import.AnotherProcess*'
# Those of the fault tests in which threads or processes race.
RACES='Process.*:Fork.*:Revocation.*:Teardown.*:Overflow.*'
