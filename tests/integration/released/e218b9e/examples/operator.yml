# yaml-language-server: $schema=../schemas/operator.schema.json
# The operator's settings for the coding loop. Point ISSUELENS_OPERATOR_CONFIG at a copy that no repository can write to.
# docs/coding-loop.md describes each key.
version: 1

repositories:
  acme/widgets:
    # Run on the base commit only. /deps is read-only afterwards, and /deps/bin is first on PATH.
    setup:
      - [python3, -m, venv, /deps]
      - [pip, install, -r, requirements-dev.txt]
    # All that set-up can reach: your package index, and the host that serves its files.
    setup-hosts: [packages.example.com]
    test: [python3, -m, pytest, -q]
    allowed-paths: [/src/, /tests/]
    protected-paths: [/src/widgets/auth/]
    # services:
    #   - {command: [widgets-emulator, --port, "4001"], port: 4001}
    # scan-comments: true
    # actions: {workflow: issuelens-worker.yml, ref: main, profiles: [researcher, editor]}

sandbox:
  seconds: 15
  command-seconds: 600

tools:
  bash: ["*"]
  edit: true
  cache-memory:
    allowed-extensions: [.md]
  # Its token is ISSUELENS_VAULT_AZURE_DEVOPS.
  # azure-devops: {org: acme, toolsets: [wit, repos], allowed: [wit_get_work_item]}

fetch-hosts: [docs.python.org]

# Each value is a setting: `handbook` is ISSUELENS_VAULT_HANDBOOK.
# credentials:
#   handbook: {hosts: [handbook.example.com]}

hands-in-chat: false
