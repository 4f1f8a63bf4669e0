"""From a table whose rows have some of their tags to the tags that are probably missing."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from halfknown.core import threads
from halfknown.core.errors import (
    InputError,
    Issue,
    arg,
    check_choice,
    collecting_issues,
    warn_of,
)
from halfknown.core.sampling import Labeling, check_labeling
from halfknown.core.settings import check_count, check_share
from halfknown.estimators.multilabel import METHODS, MultilabelPUClassifier
from halfknown.estimators.tag_targets import WrittenTags
from halfknown.features.predictor import predictor_of
from halfknown.jobs.deployment import compacted
from halfknown.jobs.missing_tags import rank_pairs
from halfknown.jobs.report.page import tag_page
from halfknown.jobs.result import TAG_SUMMARY, Result, check_results_folder, deliver
from halfknown.jobs.tag_summary import (
    probability_steps,
    tag_frame,
    tag_leaks,
    tag_rows,
    top_pairs,
)
from halfknown.tables.bias_columns import feature_names
from halfknown.tables.formats.options import ScoreFormat, file_options, takes_file_options
from halfknown.tables.formats.output import check_fits_excel, encode_scores
from halfknown.tables.label_column import as_label
from halfknown.tables.sources import JobContext, as_data, job_context, paths_among
from halfknown.tables.tag_dataset import TagDataset, TagSources, read_tag_dataset


@takes_file_options
def tag(
    data: Any,
    *,
    tags: str | Sequence[str] | None = None,
    pairs: Any = None,
    tag_separator: str | None = None,
    negative: Any = None,
    negative_pairs: Any = None,
    id: str | None = None,
    group: str | None = None,
    biased_by: str | Sequence[str] | None = None,
    priors: Mapping[Any, float] | None = None,
    labeling: Labeling = "unknown",
    method: str = "auto",
    min_probability: float = 0.1,
    compact: bool = False,
    seed: int = 0,
    jobs: int = -1,
    out: str | os.PathLike[str] | None = None,
    format: ScoreFormat = "csv",
    scheduler: str | None = None,
    whole: bool = False,
    **reading: Any,
) -> Result:
    """List the tags that are probably missing from rows that can have several.

    This is the command `halfknown tag`, and its flags are the keywords here.

    Parameters
    ----------
    data : DataFrame, str or path
        A pandas or polars frame, a file, or a folder of parts, images or texts.
    tags : str or list of str, optional
        One column whose cells list tags, such as "red; sweet". Or a column for each tag, with 1
        where it is written: by their names, in which * stands for any text, as in "tag_*". With
        `pairs`, it is that table's column of tags, which is needed only if it has over two.
    pairs : DataFrame, str or path, optional
        In place of those, a second table with an id and a tag in each row.
    tag_separator : str, optional
        What stands between the tags of one cell, such as "/" or "space". By default it is a
        semicolon, a bar or a line break, or a comma if hardly any cell has those.
    negative : optional
        With a column for each tag, the mark of a tag that was checked and does not apply.
    negative_pairs : DataFrame, str or path, optional
        A table like `pairs`, of the tags that were checked and do not apply.
    id : str, optional
        A column that names each row. It is copied to the scores, and never learnt from.
    group : str, optional
        A column whose value is shared by rows that belong together, such as one customer's. They
        are held out together, and it is never learnt from.
    biased_by : str or list of str, optional
        Columns on which it depended whether a tag got written, such as a curator or a year.
    priors : dict, optional
        For any of the tags, its share of all rows, such as {"red": 0.2}. The rest are estimated.
    labeling : {"unknown", "random"}, default="unknown"
        "unknown" allows that a tag was likelier to be written where it is obvious. "random" says
        that each was written on a random pick of the rows that have it, but for `biased_by`.
    method : {"auto", "nnpu", "upu"}, default="auto"
        "auto" combines several learners. The others are one network with an output for each tag.
    min_probability : float, default=0.1
        A missing tag is listed if its probability is at least this.
    compact : bool, default=False
        Make the result's `model` a `CompactModel`, which is small and quick, and holds no training
        rows. The scores are still the full model's.
    seed : int, default=0
        The same seed gives the same result.
    jobs : int, default=-1
        The number of threads. -1 is every core. The result is the same for any number.
    out : str or path, optional
        A folder to save the result in at once. It is checked before the work begins, and holds the
        unfinished work of a large table.
    format : {"csv", "parquet", "xlsx"}, default="csv"
        With `out`, write the scores in this format as well as CSV.
    scheduler : str, optional
        The address of a Dask cluster that reads and scores the table, which must then be in files.
    whole : bool, default=False
        Hold the table in memory, however large it is. Otherwise one of over 134 MB is streamed.

    Returns
    -------
    Result
        Its `scores` has a `row`, a `tag` that is not written on it and the `probability` that it
        applies, likeliest first. `summary["tags"]` has each tag's counts and estimates.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import halfknown
    >>> rng = np.random.default_rng(0)
    >>> table = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["sugar", "acid"])
    >>> written = rng.random((2, 2000)) < 0.4
    >>> table["is_sweet"] = written[0] & (table["sugar"] > 0.5)
    >>> table["is_sour"] = written[1] & (table["acid"] > 1)
    >>> result = halfknown.tag(table, tags="is_*")
    >>> list(result.scores.columns)
    ['row', 'tag', 'probability']
    >>> {name: round(about["prior"], 1) for name, about in result.summary["tags"].items()}
    {'is_sweet': 0.3, 'is_sour': 0.2}
    """
    data, folder = as_data(data), Path(out) if out else None
    tables = {"pairs": pairs, "negative_pairs": negative_pairs}
    lists = [None if table is None else as_data(table, name) for name, table in tables.items()]
    columns = [] if tags is None else [str(name) for name in np.ravel(tags)]
    sources = TagSources(columns, lists[0], lists[1], as_label(negative), tag_separator)
    check_results_folder(folder, format, inputs := paths_among(data, *lists), [TAG_SUMMARY])
    check_choice(arg("method"), method, METHODS)
    check_labeling(labeling)
    least, seed = (
        check_share(arg("min_probability"), min_probability),
        check_count(arg("seed"), seed, 0),
    )
    threads.count(jobs, "jobs")
    names = {"id": as_label(id), "group": as_label(group)}
    with job_context(file_options(**reading), folder, scheduler, whole, jobs) as context:
        with collecting_issues() as issues:
            dataset = read_tag_dataset(data, sources, names, context, seed)
            model = MultilabelPUClassifier(
                _by_tag(priors, dataset),
                method=method,
                labeling=labeling,
                biased_by=feature_names("biased_by", biased_by, dataset) or None,
                n_jobs=jobs,
                random_state=seed,
            )
            result = _fit_and_rank(dataset, model, least, context, issues, inputs)
            if compact:
                result._use_compact(compacted(model, dataset))
        if format == "xlsx":
            check_fits_excel(result.summary["n_listed"])
        return deliver(result, data, dataset.table, context, format)


def _fit_and_rank(
    dataset: TagDataset,
    model: MultilabelPUClassifier,
    least: float,
    context: JobContext,
    issues: list[Issue],
    inputs: list[Path],
) -> Result:
    written = WrittenTags(dataset.known, np.array(dataset.names, dtype=object), None)
    model.fit(dataset.X, written, known_negative=dataset.negative, groups=dataset.groups)
    predictor = predictor_of(model)
    table = predictor.table(dataset.parsed, dataset.embedded)
    warn_of(tag_leaks(dataset, table))
    scores = rank_pairs(dataset, model, least, context)
    examples, top = top_pairs(dataset, predictor, table, scores)
    tags = tag_rows(dataset, model, scores)
    unlearnt = zip(dataset.names, dataset.n_known.tolist(), strict=True)
    summary = {
        "n_rows": dataset.count(),
        "n_sampled": len(dataset),
        "n_labeled": sum(about["n_labeled"] for about in tags.values()),
        "n_listed": sum(about["n_listed"] for about in tags.values()),
        "min_probability": least,
        "method": model.method,
        "labeling": model.labeling,
        "biased_by": model.biased_by or [],
        "priors_given": [] if isinstance(model.priors, str) else list(model.priors),
        "seed": model.random_state,
        "tags": tags,
        "tags_left_out": {name: n for name, n in unlearnt if name not in tags} | dataset.left_out,
        "learners": model.learners_,
        **examples.reasons(np.empty(0, dtype=int)),
        **dataset.summary,
    }
    page = partial(tag_page, top=top, steps=probability_steps(scores))
    files = {TAG_SUMMARY: encode_scores(tag_frame(summary), TAG_SUMMARY)}
    return Result(summary, issues, model, scores, page, inputs, _files=files)


def _by_tag(priors: Any, dataset: TagDataset) -> Any:
    """Under the spellings that the tags were given. A tag that is left out needs none."""
    if priors is None:
        return "auto"
    if not hasattr(priors, "items"):
        raise InputError(f"{arg('priors')} takes each tag's name with its share; give a dict.")
    spelt = {dataset.spelling(str(as_label(name))): share for name, share in priors.items()}
    return {name: share for name, share in spelt.items() if name not in dataset.left_out}
