"""The manual's examples run, and it names every option."""

import re
import shutil

import pytest
from samples import ROOT

from quantize.cli.dispatch import SUBCOMMANDS, load_command

PAGES = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


@pytest.mark.parametrize("page", sorted(name for name in PAGES if "```python" in PAGES[name]))
def test_python_examples_run(in_scratch, page):
    shutil.copytree(ROOT / "images", "images")
    for example in re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL):
        exec(example, {})
    assert len(list(in_scratch.iterdir())) > 1  # each page's examples write something


def test_every_option_is_documented():
    options = [option for name in ("reduce", *SUBCOMMANDS) for option in load_command(name).params]
    names = {name for option in options for name in option.opts if name.startswith("--")}
    manual = "".join(PAGES.values())
    assert {name for name in names if name not in manual} <= {"--quiet", "--verbose", "--version"}
