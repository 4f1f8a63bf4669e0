"""What the page shows, as JSON. The page sets all of it as text, and never as markup."""

import os
import re
from pathlib import Path
from typing import Any

from halfknown.checking.log import Answer
from halfknown.checking.rows import CHECKSUM, RowRecord
from halfknown.checking.sheet import WORDS
from halfknown.checking.statement import tally
from halfknown.core.errors import Issue
from halfknown.core.settings import is_auto
from halfknown.jobs.report.wording import shortened
from halfknown.jobs.result import REPORT
from halfknown.jobs.reviewing.export import kinds_of_export
from halfknown.jobs.reviewing.folder import ReviewFolder
from halfknown.jobs.reviewing.session import Session
from halfknown.judging.estimate import in_whole_rows

_FOR_BROWSERS = re.compile(r"\.(jpe?g|png|webp|avif|gif|bmp)$", re.IGNORECASE)
_LONG = 100  # characters. A longer cell is laid out for reading, whatever its column's type
_PREVIEW = 140


def about(session: Session, issues: list[Issue]) -> dict[str, Any]:
    review = session.review
    return {
        "name": Path(review.dataset.summary["files"][0]["name"]).resolve().name,
        "folder": str(review.path),
        "goal": review.settings.goal.name,
        "exports": kinds_of_export(review),
        "warnings": issues,
    }


def state(session: Session, position: int | None = None) -> dict[str, Any]:
    """With this row, or else the one whose turn it is."""
    with session.lock:
        present = session.present()
        position = present if position is None else position
        shown = None if position is None else row(session, position)
        return {"row": shown, "progress": progress(session)}


def progress(session: Session) -> dict[str, Any]:
    with session.lock:
        now, learnt, answers = session.state, session.learnt, session.review.log.answers
        last = answers[next(reversed(answers))] if answers else None
        then = learnt.state
        return {
            "tally": tally(now),
            "n_checked": len(now.checks),
            "finds": [j + 1 for j, check in enumerate(now.checks) if check.positive],
            "learning": then is not now and session.fault is None,
            "fault": session.fault
            and f"Learning has stopped ({session.fault}). Answers are saved; restart the review.",
            **learnt.outlook._asdict(),
            "total": [then.n_found + part for part in in_whole_rows(then.remaining)],
            "by_prior": not (then.checks or is_auto(then.pool.model.prior)),
            "done": then.done,
            "proof_size": then.proof_size if now.can_prove and then.offers_proof else None,
            "last": last and _lines(session.review, [last])[0],
            "has_report": (session.review.path / REPORT).is_file(),
        }


def row(session: Session, position: int) -> dict[str, Any]:
    with session.lock:
        review, answer = session.review, session.review.log.latest().get(position)
    record, uses = review.log.rows.record(position), review.dataset.summary["columns"]
    words, columns = session.learnt.contrast.reasons(position)
    cells = [
        {
            "name": name,
            "text": text,
            "is_text": uses.get(name, {}).get("type") == "text" or len(text or "") > _LONG,
            "lift": columns.get(name),
        }
        for name, text in record["cells"].items()
        if name != CHECKSUM
    ]
    return {
        "row": record["row"],
        "id": record["id"],
        "cells": cells,
        "words": words,
        "n_pictures": len(pictures(review, position)),
        "answer": answer and _line(review, answer),
    }


def history(session: Session, word: str | None, text: str, most: int) -> dict[str, Any]:
    """The newest first, of the answers that say this word, with this text in a cell or the note."""
    with session.lock:
        answers = list(reversed(session.review.log.latest().values()))

    def has_text(answer: Answer) -> bool:
        record = answer.record
        parts = answer.note, record["id"], str(record["row"]), *record["cells"].values()
        return any(text.casefold() in (part or "").casefold() for part in parts)

    wanted = [a for a in answers if word in (None, "", WORDS[a.positive]) and has_text(a)]
    return {"total": len(wanted), "lines": _lines(session.review, wanted[:most])}


def _lines(review: ReviewFolder, answers: list[Answer]) -> list[dict[str, Any]]:
    """Each with a preview of its row, which tells it from the others."""
    uses = review.dataset.summary["columns"]
    texts = [_as_text(answer.record, uses) for answer in answers]
    short = shortened(texts, _PREVIEW)
    each = zip(answers, texts, strict=True)
    return [_line(review, answer) | {"preview": short[text]} for answer, text in each]


def _line(review: ReviewFolder, answer: Answer) -> dict[str, Any]:
    at, record = answer.position, answer.record
    usable = at is not None and review.start.pool.labels.unlabeled[at]
    number = record["row"] if at is None else int(review.log.rows.numbers[at])
    return {
        "event": answer.number,
        "row": number if usable else None,
        "name": record["id"] or f"Row {number}",
        "answer": WORDS[answer.positive],
        "note": answer.note,
    }


def _as_text(record: RowRecord, uses: dict[str, Any]) -> str:
    cells = {name: text for name, text in record["cells"].items() if text and name != CHECKSUM}
    texts = [text for name, text in cells.items() if uses.get(name, {}).get("type") == "text"]
    others = [f"{name} {text}" for name, text in cells.items()]
    return " | ".join(texts) if texts else ", ".join(others)


def pictures(review: ReviewFolder, position: int) -> list[Path]:
    """A folder's own file, or the images that a row's cells name, if they lie beside the table."""
    source, record = review.job.data.path, review.log.rows.record(position)
    if source is None:
        return []
    if CHECKSUM in record["cells"]:
        is_image = len(record["cells"]) == 1  # a text has a cell too
        return [source / str(record["id"])] if is_image else []
    home = Path(os.path.abspath(source)).parent  # noqa: PTH100 (`resolve` would touch the path)
    names = [
        n
        for n in (record["id"], *record["cells"].values())
        if n and len(n) < 1000 and is_for_browsers(n)
    ]
    paths = [Path(os.path.normpath(home / name.replace("\\", "/"))) for name in names]
    return [path for path in paths if path.is_relative_to(home) and os.path.isfile(path)]  # noqa: PTH113 (never raises)


def is_for_browsers(name: str | Path) -> bool:
    return bool(_FOR_BROWSERS.search(str(name)))
