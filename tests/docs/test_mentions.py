"""The flags, pages and files that the docs name are there."""

import re
import runpy

import pytest
from markdown.extensions.toc import slugify

from tests.docs.reader import PAGES, ROOT

FLAG = r"(?<![\w-])--[a-z][a-z-]*"
MANUAL = [page for page in PAGES if page.startswith(("README", "docs/"))]


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text("utf-8"), flags=re.M | re.S)


@pytest.fixture(scope="module")
def commands_page():
    hook = runpy.run_path(str(ROOT / "docs/flags.py"))["on_page_markdown"]
    return hook((ROOT / "docs/commands.md").read_text("utf-8"))


def test_the_page_of_commands_has_each_command_with_its_flags(commands_page):
    sections = dict(re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", commands_page, re.M | re.S))
    assert "<code>--label COLUMN</code>" in sections["find"]
    assert "; &#124; or a comma" in sections["tag"]
    assert "--size" in sections["audit"]
    assert "--size" not in sections["find"]


def test_the_manual_names_only_flags_that_exist(commands_page):
    pages = [page for page in MANUAL if page != "docs/benchmarks.md"]  # its scripts have their own
    named = {flag for page in pages for flag in re.findall(FLAG, prose(ROOT / page))}
    assert named - set(re.findall(FLAG, commands_page)) <= {"--app"}  # Flask's


@pytest.mark.parametrize("page", [page for page in PAGES if not page.startswith("docs/")])
def test_links_from_outside_the_site_lead_somewhere(page):
    """MkDocs checks those within it."""
    path = ROOT / page
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(path)):
        target = path.parent / file if file else path
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.+)", prose(target), re.M)
            assert anchor in [slugify(heading, "-") for heading in headings]


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_the_source_files_that_a_page_names_exist(page):
    for name in re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", prose(ROOT / page)):
        if not name.startswith("build/"):
            assert (ROOT / "src/halfknown" / name).exists() or (ROOT / name).exists(), name
