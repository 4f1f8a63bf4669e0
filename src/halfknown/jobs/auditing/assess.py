"""Reading an audit's sheet back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from halfknown.checking.audit import RECORD, Strata, StratumCounts
from halfknown.checking.checks import Check
from halfknown.checking.log import Log
from halfknown.checking.rows import Rows
from halfknown.checking.sheet import ANSWER, read_sheet, without_unsure
from halfknown.core.arrays import Mask
from halfknown.core.errors import InputError, collecting_issues, issue_fields, warn, warn_of
from halfknown.core.writing import write_files
from halfknown.jobs.auditing.draw import list_facts, read_summary
from halfknown.jobs.result import json_bytes, read_json
from halfknown.judging.diagnostics.disagreement import disagreement
from halfknown.judging.estimate import Estimate, in_whole_rows

_SKIPPED = 0.1  # of the rows above the last answer


def audit(folder: Path, sheets: Sequence[Path]) -> dict[str, Any]:
    """The record, with the findings added. It is also written."""
    if not (folder / RECORD).exists():
        raise InputError(
            f"{folder} has no {RECORD}, which says how the sample was drawn; restore it, or move "
            f"the sheet away and draw a new one with `halfknown audit {folder}`."
        )
    record = read_json(folder / RECORD)
    strata, rows = _sample(record, folder / RECORD)
    with collecting_issues() as issues:
        if list_facts(read_summary(folder)) != record["list"]:
            warn(
                "audit_of_earlier_list",
                "The sample was drawn from an earlier list, and these figures are for that one; to "
                f"audit the present list, move the sheet and {RECORD} away.",
            )
        positive, negative = _answers(sheets, rows, record["sample"]["id"]).masks()
        answered = positive | negative
        fair = _check_gaps(answered, positive)
        findings = assess_sample(strata, answered, positive, record["top"], record["list"], fair)
    drawn = {key: record[key] for key in ("top", "sample", "list")}
    record = {**findings, **issue_fields(issues), **drawn}
    write_files(folder, {RECORD: json_bytes(record)})
    warn_of(issues)
    return record


def assess_sample(
    strata: Strata,
    answered: Mask,
    positive: Mask,
    top: int,
    facts: dict[str, Any],
    fair: bool = True,
) -> dict[str, Any]:
    """The model is put to the test only by answers that are a `fair` part of the sample."""
    counts = StratumCounts.from_answers(strata, answered, positive)
    if not counts.checked.all():
        raise InputError(
            f"With {answered.sum():,} of the {len(answered):,} rows answered, a part of the list "
            f"has no answer yet; write yes or no in the column {ANSWER!r}, from the top down."
        )
    in_top = strata.ends <= top
    finds, hidden = counts[in_top].positives(), counts.positives()
    most_missed = 0 if in_top.all() else counts[~in_top].positives().high
    most_missed = min(most_missed, hidden.high - counts.positive[in_top].sum())
    testable = fair and facts["has_signal"] is not False and facts["reading_down"]
    issues = list(disagreement(_stretches(counts, in_top, top, facts))) if testable else []
    warn_of(issues)
    size, known = facts["n_rows"], facts["n_confirmed"] + facts["n_labeled"]
    if facts["sampling"] == "case-control":
        size, known = size - facts["n_labeled"] - facts["n_known_negative"], facts["n_confirmed"]
    return {
        "n_checked": int(answered.sum()),
        "n_positive": int(positive.sum()),
        "precision": Estimate(*(n / top for n in finds))._asdict(),
        "hidden_positives": in_whole_rows(hidden)._asdict(),
        "prior": Estimate(*((known + n) / size for n in hidden))._asdict(),
        "most_missed": round(most_missed),
        "disagrees": bool(issues),
    }


def _stretches(
    counts: StratumCounts, in_top: Mask, top: int, facts: dict[str, Any]
) -> dict[str, Any]:
    curve = facts["reading_down"]
    above = np.array([np.interp(top, curve["rows"], curve[part]) for part in Estimate._fields])
    whole = np.array([facts["hidden_positives"], *facts["hidden_positives_interval"]])
    stretches: dict[str, Any] = {
        "in the list": (whole, counts.draws()),
        f"in the top {top:,} rows": (above, counts[in_top].draws()),
    }
    if not in_top.all():
        # What the prior's doubt adds to the whole, and not to the top, it adds below.
        below = max(whole[0] - above[0], 0)
        low, high = (whole - above)[1:]
        rest = below, min(max(low, 0), 0.75 * below), max(high, 1.25 * below)
        stretches[f"below the top {top:,} rows"] = rest, counts[~in_top].draws()
    return stretches


def _sample(record: dict[str, Any], path: Path) -> tuple[Strata, Rows]:
    try:
        sample = record["sample"]
        strata = Strata(np.array(sample["ends"], dtype=int), np.array(sample["places"], dtype=int))
        list_facts(record["list"])
        if (
            record["top"] in strata.ends
            and len(sample["rows"]) == len(sample["ids"] or strata.places) == len(strata.places)
            and (np.bincount(strata.of_places) <= strata.sizes).all()
            and sample["id"] != ""
        ):
            return strata, Rows.from_lists(sample["rows"], sample["ids"] or None)
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(f"{path} is damaged; restore it, or delete it and draw a new sample.")


def _answers(sheets: Sequence[Path], rows: Rows, id_column: str | None) -> Log:
    log, lines = Log(rows), []
    for path in sheets:
        answered = without_unsure(read_sheet(path, id_column))
        for line, position in rows.match(answered, unchanged=True):
            if position is None:
                raise InputError(
                    f"{path} has an answer for row {line.id if line.row is None else line.row}, "
                    "which was not drawn; remove it, since only a random sample gives fair figures."
                )
            lines.append((line, log.question(Check(position, "audit"))))
    log.add_lines(lines)
    return log


def _check_gaps(answered: Mask, positive: Mask) -> bool:
    """Whether the answers run from the top of the sheet, with few rows skipped."""
    reached = np.flatnonzero(answered).max(initial=-1) + 1
    skipped, n_no = reached - answered.sum(), (answered & ~positive).sum()
    many = skipped > max(_SKIPPED * reached, 2)
    if (skipped > 2 and not n_no) or (many and skipped > 3 * n_no):
        raise InputError(
            "Hardly any row is marked no, and a blank counts as not checked; write no beside each "
            "row that was checked and is not positive."
        )
    if many:
        warn(
            "audit_rows_skipped",
            f"{skipped:,} rows were skipped, in the order drawn. The figures hold only if that had "
            "nothing to do with what the rows are; answer them if you can.",
        )
    return not many
