name: CI

on:
  push:
    # The release workflow calls this one for a tag.
    branches: ["**"]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  run:
    # It comes with conda, which fetches Kubernetes and the newest Python.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # The upgrade test takes the first release from the history.
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo apt-get update -qq
      - run: .ci/run
