name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        target: [test]
        include:
          - os: ubuntu-latest
            target: test-lowest
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements.lock
      - name: Install the OpenMP runtime that LightGBM needs
        if: runner.os == 'macOS'
        run: brew install libomp
      - name: Install make
        if: runner.os == 'Windows'
        run: choco install make --no-progress
      - run: make ${{ matrix.target }} PYTHON=python
