# `args` holds the command, its arguments and any options of `soloncode run`; `--and` adds another command.
# See docs/hooks.md.
- id: soloncode
  name: soloncode
  description: Give the staged diff to a command; a failure blocks the commit.
  entry: soloncode hook run pre-commit
  args: [/review]
  language: python
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"

- id: soloncode-prepare-commit-msg
  name: soloncode (write the message)
  description: A command's answer becomes the commit message, when you gave none.
  entry: soloncode hook run prepare-commit-msg
  args: [/commit-msg]
  language: python
  stages: [prepare-commit-msg]
  minimum_pre_commit_version: "3.2.0"

- id: soloncode-commit-msg
  name: soloncode (check the message)
  description: Give the message and the staged diff to a command; a failure blocks the commit.
  entry: soloncode hook run commit-msg
  args: ["Check the commit message on stdin. Fail only if it misdescribes the staged diff."]
  language: python
  stages: [commit-msg]
  minimum_pre_commit_version: "3.2.0"

- id: soloncode-pre-push
  name: soloncode (before a push)
  description: Give the commits being pushed to a command; a failure blocks the push.
  entry: soloncode hook run pre-push
  args: [/review]
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
