name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        leg: [lint, newest, lowest, address, thread, free-threaded]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v2
      # GCC's sanitizers need the address space less scattered than it is by default.
      - run: sudo sysctl vm.mmap_rnd_bits=28
      - run: bash .ci/run ${{ matrix.leg }}

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: ilammy/msvc-dev-cmd@v1
        if: runner.os == 'Windows'
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: pipx run "cibuildwheel>=4.4,<5"
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz
