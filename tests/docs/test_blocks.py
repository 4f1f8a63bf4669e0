"""Every code block of the docs runs, in the order of its page, and prints what the page says."""

import re

import pytest

from halfknown.tables.embeddings.pretrained import DEFAULTS
from tests.docs.quotes import is_quoted
from tests.docs.reader import PAGES, ROOT, Terminal, names_for, write_files

BLOCKS = {
    page: re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
    for page in PAGES
}


@pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
@pytest.mark.parametrize("page", [page for page, blocks in BLOCKS.items() if blocks])
def test_page(page, tmp_path, monkeypatch, request, capsys):
    monkeypatch.chdir(tmp_path)
    if page == "docs/embeddings.md":
        request.getfixturevalue("embedding_here")
        for kind in DEFAULTS:
            monkeypatch.setitem(DEFAULTS, kind, str(request.getfixturevalue("tiny") / kind))
    write_files()
    names = names_for(page) | {"__name__": "__main__"}
    with Terminal() as terminal:
        for language, block in BLOCKS[page]:
            assert language in ("python", "sh", "text")
            if language == "python":
                exec(compile(block, page, "exec"), names)
            elif language == "sh":
                terminal.type(block)
            else:
                printed = capsys.readouterr().out
                assert is_quoted(block, printed), f"{page} says:\n{block}\nBut it is:\n{printed}"
