"""A folder of images or of text files, as a table with one row for each file."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import polars as pl

from halfknown.core.errors import (
    InputError,
    collecting_issues,
    listing,
    shortened,
    warn,
    warn_of,
)
from halfknown.features.cells import PADDING, Table
from halfknown.tables.formats.encoding import as_utf8, is_utf8
from halfknown.tables.formats.options import Medium
from halfknown.tables.formats.source import LONGEST_CELL

PATH, SUBFOLDER = "path", "subfolder"  # the columns

_SUFFIXES: dict[Medium, re.Pattern[str]] = {
    "image": re.compile(r"\.(jpe?g|jpe|jfif|png|webp|avif|gif|bmp|tiff?|p[bgpn]m|jp2)", re.I),
    "text": re.compile(r"(\.(te?xt|md|markdown|rst|eml|log|\d+))?", re.I),
}
KINDS: dict[Medium, str] = {
    "image": "a JPEG, PNG, WebP, AVIF, GIF, BMP, TIFF, PNM or JPEG 2000 image",
    "text": "a .txt, .md, .rst, .eml or .log file, or one without a suffix",
}
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
_UNLABELED = {"unlabeled", "unlabelled", "unknown"}


@dataclass
class Folder:
    root: Path
    files: list[Path]  # relative to the root, and sorted
    skipped: dict[Path, str] = field(default_factory=dict)  # why, as in "it ..."

    @classmethod
    def at(cls, root: Path) -> Self:
        folder = cls(root, [])
        folder.files = sorted(folder._walk(Path(), frozenset()), key=lambda path: path.parts)
        return folder

    def _walk(self, here: Path, above: frozenset[Path]) -> Iterator[Path]:
        """Links are followed, unless they lead back up."""
        real = (self.root / here).resolve()
        if real in above:
            return
        try:
            entries = list(os.scandir(real))
        except OSError as error:
            self.skipped[here] = unreadable(error)
            return
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower() in _CLUTTER:
                continue
            try:
                is_folder, is_file = Path(entry).is_dir(), Path(entry).is_file()
            except OSError as error:  # as for a link into a folder that is someone else's
                self.skipped[here / entry.name] = unreadable(error)
                continue
            if is_folder:
                yield from self._walk(here / entry.name, above | {real})
            elif is_file:
                yield here / entry.name
            else:
                self.skipped[here / entry.name] = "is a broken link, or no ordinary file"

    def count(self, medium: Medium) -> int:
        return sum(is_of(medium, path) for path in self.files)

    def keep_only(self, medium: Medium) -> None:
        self.skip({p: f"is not {KINDS[medium]}" for p in self.files if not is_of(medium, p)})

    def skip(self, reasons: dict[Path, str]) -> None:
        self.skipped |= reasons
        self.files = [path for path in self.files if path not in reasons]
        if not self.files:
            example = next((f", as {_shown(p)!r} {why}" for p, why in reasons.items()), "")
            raise InputError(
                f"The folder {self.root} holds no file that can be used{example}; give a folder "
                "of images or of text files, or the path of a table."
            )

    def read_texts(self, encoding: str | None) -> list[str]:
        """Of the files that remain, once those without any text are skipped."""
        is_utf8(encoding or "utf-8")  # an unknown encoding is no fault of the files
        texts, reasons, guesses = [], {}, []
        for path in self.files:
            file = self.root / path
            try:
                with collecting_issues() as issues:
                    data, _ = as_utf8(file.read_bytes(), _shown(file), encoding)
            except OSError as error:
                reasons[path] = unreadable(error)
                continue
            except InputError:
                reasons[path] = f"is not {encoding or 'plain'} text"
                continue
            guesses += issues
            text = data.decode().strip(PADDING)[:LONGEST_CELL]
            if text:
                texts.append(unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text)))
            else:
                reasons[path] = "is empty"
        warn_of(shortened(guesses, "files"))
        self.skip(reasons)
        return texts

    def table(self, medium: Medium) -> Table:
        """A file at the top, or in a subfolder that is called unlabeled, has a blank subfolder."""
        paths = [_shown(path) for path in self.files]
        tops = [_subfolder(path) for path in self.files]
        columns = {PATH: pl.Series(paths), SUBFOLDER: pl.Series(tops, dtype=pl.String)}
        about = {"format": f"folder of {medium}s", "n_files": len(paths), "crc32": None}
        return Table(_shown(self.root), columns, about)

    def check_labels_left(self) -> None:
        """Skipping files may have taken a whole label with it."""
        left = set(map(_subfolder, self.files)) - {None}
        lost = {
            name: f"{_shown(path)!r} {why}"
            for path, why in sorted(self.skipped.items())
            if (name := _subfolder(path)) and name not in left
        }
        if lost and not left:
            raise InputError(
                f"No labelled file in {self.root} can be used, as {next(iter(lost.values()))}; "
                "replace those files."
            )
        if lost:
            warn(
                "label_lost",
                f"No file in {listing(lost)} could be used, so nothing is labelled that way, and "
                "files of that kind get another label; replace them if that matters.",
            )

    def report_skipped(self) -> list[dict[str, str]]:
        """Warn once for each reason, and list every file for the summary."""
        skipped = sorted(self.skipped.items())
        for reason in dict.fromkeys(why for _, why in skipped):
            names = [_shown(path) for path, why in skipped if why == reason]
            subject = "each" if names[1:] else "it"
            warn(
                "files_skipped",
                f"Skipped {listing(names, 5)} in {_shown(self.root)}, as {subject} {reason}.",
            )
        return [{"path": _shown(self.root / path), "reason": why} for path, why in skipped]


def medium_of(folders: Sequence[Folder]) -> Medium:
    """Images win even against more texts, as each image may have its caption beside it."""
    found: dict[Medium, Path] = {}
    for folder in folders:
        n_images, n_texts = folder.count("image"), folder.count("text")
        if not n_images + n_texts:
            folder.skip(dict.fromkeys(folder.files, "is neither an image nor a text file"))
        found["image" if 2 * n_images >= n_texts else "text"] = folder.root
    if len(found) > 1:
        raise InputError(
            f"{found['image']} holds images, but {found['text']} holds text files; give two "
            "folders of one kind."
        )
    return next(iter(found))


def names_files(cells: pl.Series) -> bool:
    """Whether most cells end like the name of an image or of a text file."""
    ending = rf"(?i)\S({_SUFFIXES['image'].pattern}|\.txt)$"
    return bool(cells.str.contains(ending).sum() > 0.9 * cells.count())


def unreadable(error: OSError) -> str:
    return f"cannot be read ({error.strerror})"


def _subfolder(path: Path) -> str | None:
    top, slash, _ = _shown(path).partition("/")
    return top if slash and top.lower() not in _UNLABELED else None


def is_of(medium: Medium, path: Path) -> bool:
    return bool(_SUFFIXES[medium].fullmatch(path.suffix))


def _shown(path: Path) -> str:
    """With forward slashes on every system. A byte that is not UTF-8 is written as an escape."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")
