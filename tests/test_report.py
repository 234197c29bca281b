"""The report, in a real browser where there is one."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import command, encoded, noise, photo

from quantize import quantize
from quantize.options import Options
from quantize.report.page import build_page

NAME = "-<img src=x onerror=alert(1)> <!--<script> '$data&é.png"


def data_of(page):
    return json.loads(re.search(rb'application/json">(.*?)</script>', page)[1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    Image.fromarray(photo()[::2, ::2]).save(folder / NAME)
    done = command(
        "report", f"./{NAME}", "-o", "page.html", "--space", "lab", "--no-protect", cwd=folder
    )
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, folder):
    permissions = ["clipboard-read", "clipboard-write"]
    page, faults = browser.new_context(offline=True, permissions=permissions).new_page(), []
    for event in "pageerror", "dialog", "requestfailed", "console":
        page.on(event, lambda fault: faults.append(fault))
    page.goto((folder / "page.html").as_uri())
    yield page
    page.context.close()
    assert not faults


def test_each_command_line_gives_the_size_that_is_shown(folder):
    for choice in data_of((folder / "page.html").read_bytes())["choices"][7:12:2]:
        done = command(*shlex.split(choice["command"])[1:], "--json", "--force", cwd=folder)
        report = json.loads(done.stdout)
        assert (report["output_bytes"], report["mse"]) == (
            choice["bytes"],
            pytest.approx(choice["mse"]),
        )


@pytest.mark.parametrize(
    "picture",
    [
        noise(1, 1, 3),
        np.zeros((9, 9, 4), np.uint8),
        noise(1, 5000),
        noise(60, 60, 4),
        noise(1500, 1400, 3),
    ],
)
def test_odd_pictures_give_a_page_under_ten_megabytes(picture):
    page = build_page(picture, "a.png", Options(), [])
    data = data_of(page)
    assert len(page) < 10e6 and data["suggested"] in [choice["k"] for choice in data["choices"]]


def test_the_default_name_and_what_is_refused(in_scratch):
    Path("a.png").write_bytes(encoded(noise(9, 9)))
    assert command("report", "a.png").returncode == 0 and Path("a-report.html").exists()
    assert command("report", "a.png", "-o", "a.png", "--force").returncode == 2
    assert command("report", "missing.png").returncode == 1


def test_a_name_stays_text(page):
    assert page.inner_text("h1") == NAME and page.locator("img").count() == 2
    assert shlex.split(page.inner_text("#command"))[1] == f"./{NAME}"


def test_everything_works_by_keyboard(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Home")
    assert page.evaluate("stage.style.getPropertyValue('--split')") == "0%"
    press("Tab", "ArrowDown", "ArrowDown")
    assert page.locator("#stage").bounding_box()["width"] == 600
    press("Tab", "Space")
    assert page.is_visible("#errors")
    assert page.evaluate(
        "errors.getContext('2d').getImageData(0, 0, 99, 99).data.some((x, at) => at % 4 == 0 && x)"
    )
    before = page.get_attribute("#after", "src")
    press("Tab", "Tab", "ArrowDown")
    assert (
        "--dither fs" in page.inner_text("#command")
        and page.get_attribute("#after", "src") != before
    )
    press("Tab", "Tab", "ArrowRight", "Enter")
    page.wait_for_selector("#notice:not(:empty)")
    assert (
        page.evaluate("navigator.clipboard.readText()")
        == page.inner_text("#palette button:nth-child(2)")[:7]
    )
    press("Tab", "Home")
    assert page.inner_text("#progress").startswith("0: 100%")


def test_every_choice_shows_its_palette_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    for radio in page.locator("#choices input").all()[::4]:
        radio.check()
        k = int(re.search(r"-k (\d+)", page.inner_text("#command"))[1])
        assert page.locator("#palette button").count() == k
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_suggestion_shows_the_quality_that_it_was_chosen_for():
    picture = np.tile(photo(), (3, 3, 1))
    picture[np.arange(len(picture)) // 32 % 2 == 1] = 128
    data = data_of(build_page(picture, "a.png", Options(), []))
    (row,) = [c for c in data["choices"] if (c["k"], c["dither"]) == (data["suggested"], "none")]
    assert row["quality"] == round(quantize(picture, "auto").quality, 1)
