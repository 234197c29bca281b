"""The kernel cache, through real processes."""

import os
import platform
import subprocess

import pytest
from samples import PHOTO, command, python

from quantize import quantize
from quantize.jit.loader import takes_bare_code

PROGRAM = """
import sys
import numpy as np
from quantize.jit import helper, kernel
FACTOR = {factor}
@helper
def scaled(value):
    return value * FACTOR + {addend}
@kernel
def first(values) -> int:
    return scaled(values[0])
{prelude}
print(first(np.array([7])), "compiled" if "numba" in sys.modules else "loaded")
"""


def start(folder, factor=2, addend=0, prelude="", env=None):
    program = PROGRAM.format(factor=factor, addend=addend, prelude=prelude)
    environment = {"QUANTIZE_CACHE_DIR": str(folder)} | (env or {})
    return python("-c", program, env=environment, start=subprocess.Popen)


def run(folder, **changes):
    output, errors = start(folder, **changes).communicate()
    assert not errors
    return output.strip()


@pytest.fixture
def warm(tmp_path):
    assert run(tmp_path) == "14 compiled"
    return tmp_path


def test_a_later_process_does_not_import_numba(warm):
    assert run(warm) == "14 loaded"


def test_damage_costs_one_compile(warm):
    (entry,) = warm.iterdir()
    good = entry.read_bytes()
    for damaged in b"", good[: len(good) // 2], good[:-1] + bytes([good[-1] ^ 1]):
        entry.write_bytes(damaged)
        assert run(warm) == "14 compiled"
    assert run(warm) == "14 loaded"


def test_an_upgrade_never_runs_old_code(warm):
    assert run(warm, factor=3) == "21 compiled"
    assert run(warm, addend=1) == "15 compiled"
    assert run(warm, prelude="import llvmlite; llvmlite.__version__ += '.1'") == "14 compiled"


def test_code_from_another_cpu_is_not_used(tmp_path):
    assert run(tmp_path, env={"QUANTIZE_CPU": "generic"}) == "14 compiled"
    (foreign,) = tmp_path.iterdir()
    assert run(tmp_path) == "14 compiled"
    (native,) = set(tmp_path.iterdir()) - {foreign}
    foreign.replace(native)
    assert run(tmp_path) == "14 compiled"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_code_that_others_could_have_written_is_not_used(warm):
    next(warm.iterdir()).chmod(0o666)
    assert run(warm) == "14 compiled"


def test_no_writable_folder(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file" / "below") == "14 compiled"


def test_no_home_folder():
    prelude = """
import platformdirs
def homeless(*arguments, **settings):
    raise RuntimeError
platformdirs.user_cache_path = homeless"""
    assert run("", prelude=prelude) == "14 compiled"


def test_several_first_runs_at_once(tmp_path):
    for process in [start(tmp_path) for _ in range(4)]:
        output, errors = process.communicate()
        assert (output.split()[0], errors) == ("14", "")
    assert len(list(tmp_path.iterdir())) == 1
    assert run(tmp_path) == "14 loaded"


def test_after_the_warm_up_no_run_imports_anything_heavy(tmp_path):
    assert command("--warm-up").returncode == 0
    done = python("-X", "importtime", "-m", "quantize", PHOTO, "-k", 16, "-o", tmp_path / "a.png")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "numpy" in imported
    assert not imported & {"numba", "scipy", "skimage", "tifffile", "numpy.random"}
    assert ("llvmlite.binding" in imported) != takes_bare_code()


def test_the_object_form_that_other_systems_use(tmp_path):
    program = f"""
from quantize.jit import loader
loader.takes_bare_code = lambda: False
import quantize
print(quantize.quantize({str(PHOTO)!r}, 8).palette)"""
    for _ in "compile", "load":
        done = python("-c", program, env={"QUANTIZE_CACHE_DIR": str(tmp_path)})
        assert (done.stdout, done.stderr) == (f"{quantize(PHOTO, 8).palette}\n", "")


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 CPU")
@pytest.mark.parametrize("setting", [{"QUANTIZE_CPU": "x86-64"}, {"NUMBA_DISABLE_JIT": "1"}])
def test_first_run_on_a_plain_cpu_or_with_numba_switched_off(tmp_path, setting):
    program = (
        f"import quantize; print(quantize.quantize({str(PHOTO)!r}, 8).palette.shares.min() > 0)"
    )
    done = python("-c", program, env={"QUANTIZE_CACHE_DIR": str(tmp_path)} | setting)
    assert (done.stdout, done.stderr) == ("True\n", "")
