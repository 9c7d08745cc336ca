# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
name: Weft
description: Gives a job an RDMA device, with no hardware and no kernel module.
inputs:
  archive:
    description: The path of an archive from "make dist". Without one, Weft is built from source.
    required: false
  run:
    description: Bash commands to run with the device. Later steps can also call "weft run".
    required: false
runs:
  using: composite
  steps:
    # Inputs go through the environment, so that the shell never reads them as code.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/github-action"'
      env:
        INPUT_ARCHIVE: ${{ inputs.archive }}
        INPUT_RUN: ${{ inputs.run }}
