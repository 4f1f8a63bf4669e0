"""Build backpropagation.pdf. The same sources give the same bytes."""

import hashlib
from pathlib import Path

import typst

SOURCE = Path(__file__).with_name("backpropagation.typ")


def digest() -> str:
    """A hash of the text and the numbers. The PDF carries it, so a test can tell a stale one."""
    texts = [SOURCE.with_suffix(end).read_text(encoding="utf-8") for end in (".typ", ".toml")]
    return hashlib.sha256("".join(texts).encode()).hexdigest()


if __name__ == "__main__":
    typst.compile(
        SOURCE,
        output=SOURCE.with_suffix(".pdf"),
        ignore_system_fonts=True,
        sys_inputs={"digest": digest()},
        pdf_tags=False,
    )
