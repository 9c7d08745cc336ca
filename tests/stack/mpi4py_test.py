# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Moves buffers and pickled objects with mpi4py, and checks every word."""
from array import array

from mpi4py import MPI

WORDS = 40_000
world = MPI.COMM_WORLD
ranks = range(world.size)


def block(step, sender, receiver):
    first = step << 48 | sender << 40 | receiver << 32
    return array("Q", range(first, first + WORDS))


def joined(blocks):
    return sum(blocks, array("Q"))


def expect(operation, found, expected):
    if found != expected:
        print(f"rank {world.rank}: {operation} gave wrong data", flush=True)
        world.Abort(1)


received = array("Q", bytes(8 * WORDS * world.size))
world.Alltoall(joined(block(1, world.rank, peer) for peer in ranks), received)
expect("Alltoall", received, joined(block(1, peer, world.rank) for peer in ranks))

objects = world.alltoall([{"words": block(2, world.rank, peer)} for peer in ranks])
expect("alltoall", objects, [{"words": block(2, peer, world.rank)} for peer in ranks])

window = MPI.Win.Create(received, disp_unit=8, comm=world)
blocks = [block(3, world.rank, peer) for peer in ranks]
window.Fence()
for peer in ranks:
    window.Put(blocks[peer], peer, target=world.rank * WORDS)
window.Fence()
window.Free()
expect("Put", received, joined(block(3, peer, world.rank) for peer in ranks))

sums = block(4, world.rank, 0)
world.Allreduce(MPI.IN_PLACE, sums)
expect("Allreduce", sums, array("Q", map(sum, zip(*(block(4, peer, 0) for peer in ranks)))))

world.Barrier()
if world.rank == 0:
    print(f"{world.size} ranks found their data right")
