# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Stores random objects in a new pool of a Ceph cluster, and checks what it reads back."""
import os
import sys

import rados

OBJECTS = {f"object-{size}": os.urandom(size) for size in (1, 4000, 300_000, 4 << 20)}

with rados.Rados(conffile=rados.Rados.DEFAULT_CONF_FILES) as cluster:
    cluster.create_pool("weft")
    with cluster.open_ioctx("weft") as pool:
        for name, data in OBJECTS.items():
            pool.write_full(name, data)
        for name, data in OBJECTS.items():
            if pool.read(name, len(data) + 1) != data:
                sys.exit(f"{name} is wrong")
print(f"{len(OBJECTS)} objects came back right")
