# yaml-language-server: $schema=../schemas/operator.schema.json
# This file turns on the coding loop. Keep your copy where no repository can change it, and put its path in
# ISSUELENS_OPERATOR_CONFIG.
# docs/coding-loop.md describes each key.
version: 1

repositories:
  acme/widgets:
    # These install the dependencies, before the model changes anything.
    # Afterwards /deps is read-only, and /deps/bin comes first on PATH.
    setup:
      - [python3, -m, venv, /deps]
      - [pip, install, -r, requirements-dev.txt]
    # The only hosts that `setup` can reach: your package index, and the host that serves its files.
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
  # To let the model read Azure DevOps, put a token in ISSUELENS_VAULT_AZURE_DEVOPS and add this:
  # azure-devops: {org: acme, toolsets: [wit, repos], allowed: [wit_get_work_item]}

fetch-hosts: [docs.python.org]

# Credentials for fetching web pages. The value of `handbook` goes in the setting ISSUELENS_VAULT_HANDBOOK.
# credentials:
#   handbook: {hosts: [handbook.example.com]}

# With true, the model can also run code and fetch pages in a chat.
hands-in-chat: false
