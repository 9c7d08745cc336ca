# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Repacks the archive of "make dist", which is built for conda-forge's glibc. Use "make conda".
package:
  name: weft
  version: ${{ env.get("WEFT_VERSION") }}

source:
  path: ${{ env.get("WEFT_TREE") }}
  use_gitignore: false

build:
  script: cp -R bin lib share "$PREFIX"
  dynamic_linking:
    # The command must find the environment's rdma-core.
    rpaths:
      - lib/
    # The libraries are loaded into other programs, and must use whichever rdma-core those have.
    binary_relocation:
      - bin/weft

requirements:
  run:
    - __glibc >=2.28
    - rdma-core >=39,<66

tests:
  - script:
      - weft run -- ibv_devinfo -d weft0

about:
  summary: An RDMA device in user space, for programs that use verbs, libfabric, UCX or MPI
  license: GPL-2.0-only OR BSD-2-Clause
  license_file: share/doc/weft/
