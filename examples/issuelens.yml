# Save as .github/issuelens.yml on the default branch, and check it with `issuelens config check`.
# Only `version` is required.
version: 1

# Your own instructions for the model, in Markdown. Each file replaces the built-in criteria for one task.
instructions:
  criticality:
    path: .github/issuelens/criticality.md
  duplicate_detection:
    path: .github/issuelens/duplicates.md
  labeling:
    path: .github/issuelens/labels.md
  assignment:
    path: .github/issuelens/assignment.md
  notification_content:
    path: .github/issuelens/notifications.md
  planning:
    path: .github/issuelens/planning.md
  team_memory:
    path: .github/issuelens/team-memory.md
    wiki_repository: acme/handbook

# What IssueLens must not do, or must leave for your review. These hold whatever the model says.
limits:
  never_label: [security, "release-*"]
  never_assign: [octocat]
  skip_labels: [no-triage]
  skip_authors: ["dependabot[bot]"]
  disable: [react]
  review: [comment, wiki]

# An issue gets at most one label of each group.
exclusive_labels: [[bug, enhancement, question], ["priority/*"]]

# Triage the issues that these bots open. Those of other bots are left alone.
triage_bots: ["github-actions[bot]"]

follow_up:
  label: needs-info # marks an issue that waits for its reporter

# Fixed rules, which take precedence over history and the model. In a pattern, `*` matches anything.
rules:
  - field: Operating system # a question of an issue form
    matches: "Windows*"
    label: "os: windows"
  - title: ["*crash*", "*panic*"]
    type: Bug
  - path: src/auth/
    assign: [ana, bo]
  - body: "*Version: 1.*"
    reply: Version 1 is no longer maintained. Does it also happen with the latest release?

# Show changes that wait for review, and history's guesses, as suggestions on the issue, where GitHub offers those.
# The default is false.
suggestions: true
