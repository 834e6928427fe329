name: softhca
description: Gives the later steps of a job an RDMA device, with no NIC or kernel module

inputs:
  options:
    description: Options of `softhca env`, such as `--device roce,ib`
    default: ''
  cc:
    description: GCC 16, if it is neither `cc` nor the system's `gcc-16` package
    default: ''

outputs:
  prefix:
    description: Where softhca is installed
    value: ${{ steps.set-up.outputs.prefix }}

runs:
  using: composite
  steps:
    - id: set-up
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/github-action"'
      env:
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_CC: ${{ inputs.cc }}
