"""Every code block of the docs runs, in the order of its page."""

import re

import pytest

from halfknown.tables.embeddings.pretrained import DEFAULTS
from tests.docs.reader import ROOT, Terminal, names_for, write_files

PAGES = {
    page.name: re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
# Their `text` blocks quote what the block before printed.
WORKED_EXAMPLES = ("README.md", "index.md", "bias.md")


def wording(text):
    """Without line breaks, and without the numbers, which vary with the libraries' versions."""
    return " ".join(re.sub(r"\d+(\.\d+)?", "#", text).split())


@pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
@pytest.mark.parametrize("page", [page for page, blocks in PAGES.items() if blocks])
def test_page(page, tmp_path, monkeypatch, request, capsys):
    monkeypatch.chdir(tmp_path)
    if page == "embeddings.md":
        request.getfixturevalue("embedding_here")
        for kind in DEFAULTS:
            monkeypatch.setitem(DEFAULTS, kind, str(request.getfixturevalue("tiny") / kind))
    write_files()
    names = names_for(page) | {"__name__": "__main__"}
    with Terminal() as terminal:
        for language, block in PAGES[page]:
            assert language in ("python", "sh", "text")
            if language == "python":
                exec(compile(block, page, "exec"), names)
            elif language == "sh":
                terminal.type(block)
            elif page in WORKED_EXAMPLES:
                assert wording(block) in wording(capsys.readouterr().out)
