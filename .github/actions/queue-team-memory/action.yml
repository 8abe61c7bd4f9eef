name: Queue team memory
description: Starts a coordinator's workflow, once, with the inputs that you give it.

inputs:
  coordinator-workflow:
    description: The workflow's file name, such as team-memory-coordinator.yml.
    required: true
  coordinator-repository:
    description: The repository that holds it.
    default: ${{ github.repository }}
  coordinator-ref:
    description: The branch to run it on.
    default: ${{ github.ref_name }}
  dispatch-token:
    description: Needs to write Actions in the coordinator's repository.
    default: ${{ github.token }}
  workflow-inputs:
    description: A JSON object of at most 10 strings.
    default: "{}"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install IssueLens
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh" light

    - id: queue
      name: Start the coordinator
      shell: bash
      env:
        ISSUELENS_ACTION_INPUTS: ${{ toJSON(inputs) }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/../run.sh" queue
