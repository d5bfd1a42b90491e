import os
import subprocess
import sys

import pytest
from threadpoolctl import threadpool_limits

import fastclust as fc
from fastclust import _runtime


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


@pytest.mark.skipif(sys.platform != "linux", reason="cgroups")
@pytest.mark.parametrize(
    "files",
    [
        {
            "memory.max": "500000000",
            "memory.current": "400000000",
            "memory.stat": "anon 1\ninactive_file 100000000",
            "cpu.max": "250000 100000",
        },
        {
            "memory.limit_in_bytes": "500000000",
            "memory.usage_in_bytes": "400000000",
            "memory.stat": "inactive_file 7\ntotal_inactive_file 100000000",
            "cpu.cfs_quota_us": "250000",
            "cpu.cfs_period_us": "100000",
        },
    ],
)
def test_container_limits(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(
        _runtime, "_control_groups", lambda _: [tmp_path / "unlimited", tmp_path]
    )
    assert 170e6 < _runtime.available_memory() < 200e6
    assert _runtime._cpu_quota() == 3
