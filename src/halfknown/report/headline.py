"""A result in a few sentences, as the command prints it."""

from collections.abc import Iterator
from typing import Any

from halfknown._runtime.errors import listing
from halfknown.evaluation.estimate import written

MAX_CLASSES_SHOWN = 12
MIN_BATCH = 30  # rows
UPPER_BOUND = "that is an upper bound unless the rows that look most positive really all are"
_IF_HALF = "If only half of them are, the true number is about half of this."
GROUNDS = {
    "top rows": f"That holds if the rows that look most positive really all are. {_IF_HALF}",
    "delays": "That follows from how long labels have taken. It holds if every positive gets its "
    "label in the end, and few take far longer than any has so far.",
    "propensities": "That follows from the chances of a label that you gave. If they are twice "
    "too high, the true number is over twice this.",
    "checked rows": "That rests on the rows that you checked, and the more so the more there are.",
}


def headline(summary: dict[str, Any]) -> Iterator[str]:
    read, found, done = _positives_read, _positives_found, "ranked"
    if "classes" in summary:
        read, found, done = _classes_read, _classes_found, "classified"
    elif "tags" in summary:
        read, found, done = _tags_read, _tags_found, "scored"
    yield read(summary)
    if summary["n_sampled"] < summary["n_rows"]:
        yield f"Learnt from a weighted sample of {summary['n_sampled']:,}, and {done} them all."
    yield from found(summary)
    if "compact" in summary:
        yield agreement(summary["compact"])


def agreement(found: dict[str, Any]) -> str:
    return (
        f"The model is compact. On {_counted(found['n_rows'], 'held-out row')} it makes "
        f"{found['overlap']:.0%} of the full model's picks, and its probabilities differ by "
        f"{written(found['mean_difference'], 2)} on average."
    )


def batch(summary: dict[str, Any]) -> Iterator[str]:
    """What `score` found in new rows. A handful says nothing of drift, or of a share."""
    if cutoff := summary.get("cutoff"):
        yield (
            f"{cutoff['n_flagged']:,} of them pass the model's cut-off, which was chosen for "
            f"{cutoff['rule']}."
        )
    if summary["n_rows"] < MIN_BATCH:
        return
    if "share" in summary:
        share, low, high = (written(s, 2) for s in (summary["share"], *summary["share_interval"]))
        yield (
            f"Their share of positives is about {share}, probably {low} to {high} (a 90% "
            "interval), if positives and negatives still look as they did. It was "
            f"{written(summary['prior'], 2)} in training."
        )
    largest = [f"{name!r} {change:.2f}" for name, change in list(summary["drift"].items())[:3]]
    yield (
        f"Largest drift, from 0 to 1: {', '.join(largest)}. Up to {summary['drift_limit']:.2f} is "
        "no cause for concern."
    )


def flagged(cutoff: dict[str, Any]) -> str:
    """What a summary's cut-off yields."""
    finds, alarms = (
        f"{_counted(about['estimate'], thing)} (probably {about['low']:,} to {about['high']:,})"
        for thing, about in [
            ("true find", cutoff["true_finds"]),
            ("false alarm", cutoff["false_alarms"]),
        ]
    )
    rows = _counted(cutoff["n_flagged"], "row")
    return f"Flagged {rows}, for {cutoff['rule']}: about {finds} and {alarms}."


def is_upper_bound(summary: dict[str, Any]) -> bool:
    """Beyond a hard edge there may be more."""
    has_edge = any(issue["code"] == "hard_edge" for issue in summary["issues"])
    return summary["count_rests_on"] == "top rows" and not has_edge


def missing_tags(summary: dict[str, Any]) -> int | None:
    """How many there are of the tags that can be counted, if any can."""
    each = summary["tags"].items()
    counted = [
        about for name, about in each if about["has_signal"] or name in summary["priors_given"]
    ]
    return sum(about["hidden_positives"] for about in counted) if counted else None


def _tags_read(summary: dict[str, Any]) -> str:
    tags, n_out = _counted(len(summary["tags"]), "tag"), len(summary["tags_left_out"])
    text = f"Read {summary['n_rows']:,} rows, with {tags} written {summary['n_labeled']:,} times"
    return text + f", and {n_out:,} more left out" * bool(n_out) + "."


def _tags_found(summary: dict[str, Any]) -> Iterator[str]:
    if (n_missing := missing_tags(summary)) is None:
        yield "Found nothing: no pattern sets the rows of any tag apart by more than chance."
        return
    yield (
        f"About {n_missing:,} more are missing, if the rows that look most like a tag really all "
        f"have it. Listed {summary['n_listed']:,} suggestions, each with a chance of at least "
        f"{written(summary['min_probability'])}."
    )
    alike = f" and are alike in {listing(summary['biased_by'])}" * bool(summary["biased_by"])
    yield (
        f"All this assumes that each tag was written on a random pick of the rows that have "
        f"it{alike}."
    )


def _classes_read(summary: dict[str, Any]) -> str:
    n_classes = sum(about["n_labeled"] > 0 for about in summary["classes"].values())
    n_rows, n_labeled = summary["n_rows"], summary["n_labeled"]
    return f"Read {n_rows:,} rows; {n_labeled:,} are labelled, with {n_classes} classes."


def _classes_found(summary: dict[str, Any]) -> Iterator[str]:
    counts = [f"{name} {about['n_predicted']:,}" for name, about in summary["classes"].items()]
    shown, n_more = ", ".join(counts[:MAX_CLASSES_SHOWN]), len(counts[MAX_CLASSES_SHOWN:])
    if n_more:
        shown += f", and {n_more:,} more in the report"
    yield f"Predicted for the other {summary['n_rows'] - summary['n_labeled']:,}: {shown}."


def _positives_read(summary: dict[str, Any]) -> str:
    labels = [name for name, about in summary["columns"].items() if about["use"] == "label"]
    text = (
        f"Read {summary['n_rows']:,} rows, with {_counted(summary['n_labeled'], 'known positive')}"
    )
    if summary["positive"] is not None:
        text += f" ({labels[0]} = {summary['positive']})"
    if summary["n_known_negative"]:
        text += f" and {_counted(summary['n_known_negative'], 'known negative')}"
    return f"{text}."


def _positives_found(summary: dict[str, Any]) -> Iterator[str]:
    cutoff = summary["cutoff"]
    if summary["n_checked"]:
        checked = _counted(summary["n_checked"], "checked row")
        yield f"Learnt from {checked} too, and left those out of the list."
    if summary["has_signal"] is False:
        yield "Found nothing: no pattern sets the known positives apart by more than chance."
        if not summary["prior_given"]:
            yield "So there is no telling how many of the unlabeled rows are positive."
        if cutoff:
            yield f"Flagged {_counted(cutoff['n_flagged'], 'row')} anyway, for {cutoff['rule']}."
        return
    count = f"{summary['hidden_positives']:,} of the {summary['n_unlabeled']:,} unlabeled rows"
    if summary["prior_given"]:
        yield f"With a prior of {written(summary['prior'])}, about {count} are positive."
        yield "That follows from the prior that you gave, and is not a finding."
    else:
        low, high = summary["hidden_positives_interval"]
        whole = "all rows" if summary["sampling"] == "censoring" else "the population"
        about = f"About {count} are positive, probably {low:,} to {high:,} (a 90% interval)"
        if is_upper_bound(summary):
            yield f"{about}; {UPPER_BOUND}."
            yield _IF_HALF
        else:
            yield f"{about}."
            yield GROUNDS[summary["count_rests_on"]]
        yield (
            f"The positives' share of {whole} (the prior) is then {written(summary['prior'], 3)}."
            + f" Either way it is at most {written(summary['prior_upper_bound'], 3)}."
            * (summary["count_rests_on"] == "top rows")
        )
        if (uncorrected := summary["hidden_positives_uncorrected"]) is not None:
            yield f"Without the correction for bias, the count would be about {uncorrected:,}."
    if cutoff:
        yield flagged(cutoff)
    subject = "Beyond the checked rows, this" if summary["n_checked"] else "All this"
    yield (
        f"{subject} assumes that {_assumed_labeling(summary)}, and not just the ones that are easy "
        "to spot."
    )


def _assumed_labeling(summary: dict[str, Any]) -> str:
    if summary["propensity"]:
        return f"the known positives were picked with the chances in {summary['propensity']!r}"
    if named := [*summary["biased_by"], *filter(None, [summary["time_column"]])]:
        columns = listing(dict.fromkeys(named))
        return f"the known positives are a random pick of those that are alike in {columns}"
    return "the known positives are a random pick of all positives"


def _counted(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"
