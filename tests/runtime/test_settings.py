import ctypes
import os
import re
import struct
import subprocess
import sys
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_limits

import fastclust as fc
from fastclust import _machine, _runtime


def run(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.unsanitized
def test_import_is_light():
    loaded = run("import fastclust, sys; print(*sys.modules)").stdout.split()
    assert "fastclust" in loaded
    assert not {"scipy", "pandas", "matplotlib", "sklearn", "dask", "narwhals"} & set(loaded)


@pytest.mark.unsanitized
def test_environment_variables():
    code = "import fastclust; fastclust.show_config()"
    shown = run(code, FASTCLUST_ISA="baseline", OMP_NUM_THREADS="1").stdout
    assert "instruction set: baseline\nthreads: 1\n" in shown
    assert "FASTCLUST_ISA must be one of" in run(code, FASTCLUST_ISA="mmx").stderr


def test_threadpoolctl(capsys):
    before = _runtime.default_threads()
    for limit in (1, 5):
        with threadpool_limits(limit):
            fc.show_config()
        assert f"threads: {limit}\n" in capsys.readouterr().out
    assert _runtime.default_threads() == before
    with threadpool_limits(1), threadpool_limits(-1, "fastclust"):
        assert _runtime.default_threads() == before


def test_what_dask_sets_for_its_workers_is_not_for_us(monkeypatch):
    monkeypatch.setattr(_machine, "usable_cores", lambda: 8)
    before = _runtime.default_threads()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert _runtime.default_threads() == before


@pytest.mark.skipif(sys.platform != "linux", reason="cgroups")
@pytest.mark.parametrize(
    "files",
    [
        {
            "memory.max": "500000000",
            "memory.current": "400000000",
            "memory.stat": "anon 1\nactive_file 90000000\ninactive_file 10000000",
            "cpu.max": "250000 100000",
        },
        {
            "memory.limit_in_bytes": "500000000",
            "memory.usage_in_bytes": "400000000",
            "memory.stat": "active_file 7 total_active_file 90000000 total_inactive_file 10000000",
            "cpu.cfs_quota_us": "250000",
            "cpu.cfs_period_us": "100000",
        },
    ],
)
def test_container_limits(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(
        _machine, "_control_groups", lambda _: [tmp_path / "unlimited", tmp_path]
    )
    assert _machine.free_memory() == 200e6
    assert 170e6 < _runtime.available_memory() < 200e6
    assert _machine._cpu_quota() == 3


UNDER_A_LIMIT = """
import re, resource, numpy as np, fastclust as fc
X = np.random.default_rng(0).random((7000, 41))
used = int(re.search(r"{field}:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.{limit}, (used + 170_000_000, resource.RLIM_INFINITY))
print(len(fc.linkage(X, "average", n_threads=2)))
fc.pdist(X)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("limit", "field"), [("RLIMIT_AS", "VmSize"), ("RLIMIT_DATA", "VmData")]
)
def test_under_ulimit_a_job_takes_the_route_that_fits(limit, field):
    """All the distances take 196 MB, and linkage can do without them."""
    outcome = run(UNDER_A_LIMIT.format(limit=limit, field=field))
    assert outcome.stdout == "6999\n", outcome.stderr
    assert re.search(r"MemoryError: .* 196.0 MB .* 1\d\d.\d MB is available", outcome.stderr)


@pytest.mark.parametrize(("allowed", "cores"), [(0b1011, 3), (2**64 - 1, 128)])
def test_windows_limits(allowed, cores, monkeypatch):
    """A stand-in answers for a machine of two processor groups."""

    def memory_status(status):
        assert status[0].dwLength == 64
        ctypes.memmove(
            status, struct.pack("2I7Q", 64, 0, 900, 300, 2000, 500, 9999, 9999, 0), 64
        )

    def affinity(process, process_mask, system_mask):
        process_mask[0], system_mask[0] = allowed, 2**64 - 1

    kernel = SimpleNamespace(
        GlobalMemoryStatusEx=memory_status, GetProcessAffinityMask=affinity
    )
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    monkeypatch.setattr(_machine, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    assert _machine.free_memory() == 300
    assert _machine.usable_cores() == cores
