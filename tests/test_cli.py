"""The command, through real processes."""

import json
import os
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image
from samples import PHOTO, command, encoded, mse, noise, photo, python

from quantize import quantize, read_image

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture
def folder(in_scratch):
    shutil.copy(PHOTO, "photo.jpg")
    return in_scratch


def one_line(done, status):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1), done.stderr
    return done.stderr


def test_the_main_job(folder):
    line = one_line(command("photo.jpg", "-k", 16), 0)
    assert "photo.jpg -> photo-k16.png: 16 colours" in line and "kB" in line and "MSE" in line
    assert (folder / "photo-k16.png").read_bytes() == quantize(PHOTO, 16).to_bytes()


def test_options_reach_the_library_and_json_reports_the_truth(folder):
    words = "-k 9 --space lab --method minibatch --init forgy --effort 3 --seed 4 -j 1 --no-protect"
    done = command("photo.jpg", "-o", "new/out.gif", "--json", *words.split())
    expected = quantize(
        PHOTO, 9, space="lab", method="minibatch", init="forgy", effort=3, seed=4, protect=False
    )
    assert (folder / "new/out.gif").read_bytes() == expected.to_bytes("gif")
    report = json.loads(done.stdout)
    assert report["mse"] == pytest.approx(mse(photo(), expected.to_array()))
    assert (report["colors"], report["output_bytes"]) == (9, len(expected.to_bytes("gif")))
    assert (report["source_bytes"], report["error"]) == (PHOTO.stat().st_size, None)


def test_an_existing_output_needs_force_unless_it_is_the_same(folder):
    output = folder / "photo-k256.png"
    assert command("photo.jpg", "-q").stderr == ""
    first = output.read_bytes()
    assert "up to date" in one_line(command("photo.jpg"), 0)
    assert "--force" in one_line(command("photo.jpg", "--seed", 1), 1)
    assert output.read_bytes() == first
    one_line(command("photo.jpg", "--seed", 1, "--force"), 0)
    assert output.read_bytes() != first


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("missing.jpg", 1, "missing.jpg: cannot be read"),
        ("notes.txt", 1, "notes.txt: not a picture"),
        ("empty.png", 1, "empty"),
        ("damaged.tif", 1, "damaged"),
        ("cut.jpg", 1, "cut off"),
        ("photo.jpg -o notes.txt/out.png", 1, "cannot be written"),
        ("photo.jpg --max-pixels 0.1", 1, "--max-pixels"),
        ("photo.jpg -k 0", 2, "4096"),
        ("photo.jpg -k 99999", 2, "4096"),
        ("photo.jpg -k many", 2, "whole number"),
        ("photo.jpg --space hsv", 2, "oklab"),
        ("photo.jpg --background nope", 2, "not a colour"),
        ("photo.jpg -o out.jpg", 2, "thousands"),
        ("photo.jpg cut.jpg -o out.png", 2, "folder"),
        ("photo.jpg -o - --json", 2, "standard output"),
        ("photo.jpg --nope", 2, "--nope"),
    ],
)
def test_errors_are_one_line_and_leave_nothing(folder, words, status, message):
    (folder / "notes.txt").write_text("words")
    (folder / "empty.png").touch()
    (folder / "cut.jpg").write_bytes(PHOTO.read_bytes()[:9000])
    tiff = encoded(noise(40, 40, 3), "TIFF", compression="tiff_adobe_deflate")
    (folder / "damaged.tif").write_bytes(tiff[:8] + bytes(20) + tiff[28:])
    assert message in one_line(command(*words.split()), status)
    assert len(os.listdir()) == 5


def test_many_files_get_their_own_outputs_and_a_bad_one_stops_nothing(folder):
    (folder / "photo.png").write_bytes(encoded(noise(9, 9, 3)))
    done = command("missing.png", "photo.jpg", "photo.png", "-k", 4, "-o", "out")
    assert done.returncode == 1
    shapes = {read_image(path).shape for path in (folder / "out").iterdir()}
    assert shapes == {photo().shape, (9, 9, 3)}


def test_pages_stay_a_tiff(folder):
    pages = [Image.fromarray(noise(9, 9, 3, seed=n)) for n in range(3)]
    pages[0].save("scan.tif", save_all=True, append_images=pages[1:])
    assert "3 pages" in one_line(command("scan.tif", "-k", 4), 0)
    assert Image.open("scan-k4.tif").n_frames == 3


def test_pipes():
    done = command("-", "-k", 8, "--format", "webp", input=PHOTO.read_bytes(), text=False)
    np.testing.assert_array_equal(read_image(done.stdout), quantize(PHOTO, 8).to_array())


@posix_only
def test_a_picture_is_never_written_to_a_terminal():
    screen, terminal = os.openpty()
    done = command(PHOTO, "-o", "-", stdout=terminal)
    os.close(screen), os.close(terminal)
    assert done.returncode == 2 and "terminal" in done.stderr


@posix_only
def test_a_full_disk_leaves_no_partial_file(folder):
    import resource

    quantize(PHOTO)
    done = command(
        "photo.jpg", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    )
    assert "cannot be written" in one_line(done, 1) and os.listdir() == ["photo.jpg"]


@posix_only
def test_a_closed_pipe_is_no_traceback():
    process = command(PHOTO, "-o", "-", start=subprocess.Popen)
    process.stdout.close()
    assert process.stderr.read().count("\n") <= 1 and process.wait() == 1


def test_a_giant_is_refused_from_its_header(folder):
    data = bytearray(encoded(noise(1, 1, 3)))
    data[16:24] = struct.pack(">II", 60000, 60000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (folder / "giant.png").write_bytes(data)
    assert "limit of 300 megapixels" in one_line(command("giant.png"), 1)


def test_help_is_grouped_has_examples_and_imports_nothing_heavy():
    done = python("-X", "importtime", "-m", "quantize", "--help")
    assert all(title in done.stdout for title in ("Colours:", "Files:", "Examples:"))
    assert "click" in done.stderr and not any(
        name in done.stderr for name in ("numpy", "PIL", "llvm")
    )


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("quantize seg", "plain,segment"),
        ("quantize pho", "file,pho"),
        ("quantize a.png --dither b", "plain,bayer plain,blue-noise"),
        ("quantize a.png --palette x", "file,x"),
        ("quantize segment a.png --supe", "plain,--superpixels"),
    ],
)
def test_shell_completion(folder, typed, offered):
    request = {
        "_QUANTIZE_COMPLETE": "bash_complete",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }
    assert command(env=request).stdout.split() == offered.split()
