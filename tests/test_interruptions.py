"""Folder runs that are stopped, starved or lose a worker, with real processes."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from samples import command, put, tree

from quantize import quantize_files

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
# Slow enough that a run is still under way when the first output appears.
RUN = "in", "-o", "out", "-k", 64, "--effort", 9, "-j", 2


def expected_outputs(count, **settings):
    put(*(f"in/{n:02}.bmp" for n in range(count)), side=390)
    list(quantize_files("in", "expected", 64, effort=9, **settings))
    return tree("expected")


def start_until_first_output(*options):
    process = command(*RUN, *options, start=subprocess.Popen, start_new_session=True)
    while not any(Path("out").glob("[0-9]*")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)
    return process


def visible(folder):
    return {name: data for name, data in tree(folder).items() if not name.startswith(".")}


@pytest.mark.parametrize("count", [23, 60], ids=["threads", "processes"])
@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_a_stopped_run_leaves_whole_files_and_a_rerun_finishes(in_scratch, count, stop):
    expected = expected_outputs(count)
    process = start_until_first_output()
    if stop == "kill":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    # The pipes only close once no worker is left behind.
    _, errors = process.communicate(timeout=60)
    assert "Traceback" not in errors
    if stop == "ctrl-c":
        assert process.returncode == 130 and "left for the next run" in errors
        assert tree("out") == visible("out")
    assert visible("out").items() < expected.items()
    assert command(*RUN).returncode == 0 and visible("out") == expected


def test_a_full_disk_in_mid_run(in_scratch):
    import resource

    expected = expected_outputs(6)
    limit = sorted(map(len, expected.values()))[2]
    done = command(
        *RUN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert done.returncode == 1 and "3 written, 3 failed" in done.stderr
    assert tree("out").items() < expected.items()
    assert command(*RUN).returncode == 0 and tree("out") == expected


@pytest.mark.parametrize("shared", [False, True])
def test_dask_gives_the_same_bytes_though_a_worker_is_killed(in_scratch, shared):
    from distributed import Client, LocalCluster

    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        os.mkdir("elsewhere"), os.chdir("elsewhere")  # not the workers' current folder
        expected = expected_outputs(90, shared_palette=shared)
        victim = next(iter(client.run(os.getpid).values()))
        process = start_until_first_output(
            "--scheduler", cluster.scheduler_address, *["--shared-palette"] * shared
        )
        os.kill(victim, signal.SIGKILL)
        finished_before = len(visible("out"))
        _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    assert visible("out") == expected and finished_before < len(expected)


def test_a_bar_on_a_terminal_and_none_in_a_pipe(in_scratch):
    put("in/a.png", "in/b.png", "in/c.png")
    done = command("in", "--json")
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == ["written"] * 3
    assert done.stderr.startswith("3 files: 3 written, 0 failed") and done.stderr.count("\n") == 1
    assert "saved" in done.stderr

    screen, terminal = os.openpty()
    command("in", "--force", stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while part := os.read(screen, 4096):
            shown += part
    os.close(screen)
    assert b"3/3" in shown and b"files/s" in shown
