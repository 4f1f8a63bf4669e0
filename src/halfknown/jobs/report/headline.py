"""A result in a few sentences, as the command prints it."""

from collections.abc import Iterator
from typing import Any

from halfknown.core.errors import listing
from halfknown.jobs.report.wording import percent, plural
from halfknown.judging.estimate import Estimate, written

MAX_CLASSES_SHOWN = 12
MIN_BATCH = 30  # rows
N_PRINTED = 5  # of the list's first rows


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


def missing_tags(summary: dict[str, Any]) -> Estimate | None:
    """How many there are of the tags that can be counted, if any can.

    The ends of their intervals are summed too, since tags are apt to be miscounted all alike.
    """
    counts = [
        (about["hidden_positives"], *about["hidden_positives_interval"])
        for name, about in summary["tags"].items()
        if about["has_signal"] or name in summary["priors_given"]
    ]
    return Estimate(*map(sum, zip(*counts, strict=True))) if counts else None


def _tags_read(summary: dict[str, Any]) -> str:
    tags, n_out = _counted(len(summary["tags"]), "tag"), len(summary["tags_left_out"])
    text = f"Read {summary['n_rows']:,} rows, with {tags} written {summary['n_labeled']:,} times"
    return f"{text}, and {n_out:,} more left out." if n_out else f"{text}."


def _tags_found(summary: dict[str, Any]) -> Iterator[str]:
    missing = missing_tags(summary)
    if missing is None:
        yield "Found nothing: no pattern sets the rows of any tag apart by more than chance."
        return
    yield (
        f"About {missing.estimate:,} more are missing, probably {missing.low:,} to "
        f"{missing.high:,}. Listed {summary['n_listed']:,} suggestions, each with a chance of at "
        f"least {written(summary['min_probability'])}."
    )
    alike = f" and are alike in {listing(summary['biased_by'])}" if summary["biased_by"] else ""
    if summary["labeling"] == "random":
        yield f"That takes each tag to be written on a random pick of the rows that have it{alike}."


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
        if summary["count_rests_on"] == "top rows":
            yield "So there is no telling how many of the unlabeled rows are positive."
        else:
            yield from _count(summary)
        if cutoff:
            yield f"Flagged {_counted(cutoff['n_flagged'], 'row')} anyway, for {cutoff['rule']}."
        return
    yield from _top_rows(summary)
    yield from _count(summary)
    if cutoff:
        yield flagged(cutoff)
    if then := summary["after_more_checks"]:
        low, high = then["hidden_positives_interval"]
        rows = _counted(then["n_checks"], "more row" if summary["n_checked"] else "row")
        yield (
            f"Checking {rows} in a review would narrow the count to a range about as wide as "
            f"{low:,} to {high:,}."
        )


def _top_rows(summary: dict[str, Any]) -> Iterator[str]:
    named = summary["id"] is not None
    key = _printable(summary["id"]) if named else "row (counting from 0)"
    yield f"The likeliest, by their {key}:"
    names = [_printable(row["id"] if named else row["row"]) for row in summary["top_rows"]]
    for name, row in zip(names, summary["top_rows"], strict=True):
        yield f"  {name:{max(map(len, names))}}  {percent(row['probability'])}"


def _printable(name: object) -> str:
    """Text from a table must not steer the terminal."""
    text = "(blank)" if name is None else str(name)
    return text if text.isprintable() else repr(text)


def _count(summary: dict[str, Any]) -> Iterator[str]:
    count = f"{summary['hidden_positives']:,} of the {summary['n_unlabeled']:,} unlabeled rows"
    if summary["prior_given"]:
        yield f"With a prior of {written(summary['prior'])}, about {count} are positive."
        yield "That follows from the prior that you gave, and is not a finding."
        return
    low, high = summary["hidden_positives_interval"]
    yield f"About {count} are positive, probably {low:,} to {high:,} (a 90% interval)."
    named = [*summary["biased_by"], *filter(None, [summary["time_column"]])]
    if summary["propensity"]:
        yield f"That takes the labels to have come with the chances in {summary['propensity']!r}."
    elif summary["labeling"] == "random" and not summary["n_checked"]:  # answers can refute it
        whole = (
            f"those that are alike in {listing(dict.fromkeys(named))}" if named else "all positives"
        )
        yield f"That takes the known positives for a random pick of {whole}."


def _counted(n: int, thing: str) -> str:
    return f"{n:,} {thing}{plural(n)}"
