"""From a table whose rows have some of their tags to the tags that are probably missing."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from halfknown.core.errors import InputError, arg, check_choice, warn_of
from halfknown.core.sampling import check_labeling
from halfknown.core.settings import check_share
from halfknown.estimators.multilabel import METHODS, MultilabelPUClassifier
from halfknown.estimators.tag_targets import WrittenTags
from halfknown.features.predictor import predictor_of
from halfknown.jobs.deployment import compacted
from halfknown.jobs.job import ResultJob
from halfknown.jobs.missing_tags import rank_pairs
from halfknown.jobs.options.classes import TagOptions
from halfknown.jobs.options.keywords import called_as
from halfknown.jobs.report.page import tag_page
from halfknown.jobs.result import TAG_SUMMARY, Result
from halfknown.jobs.tag_summary import (
    probability_steps,
    tag_frame,
    tag_leaks,
    tag_rows,
    top_pairs,
)
from halfknown.tables.bias_columns import feature_names
from halfknown.tables.formats.output import encode_scores
from halfknown.tables.label_column import as_label
from halfknown.tables.sources import JobContext, Source, as_source
from halfknown.tables.tag_dataset import TagDataset, TagSources, read_tag_dataset


@called_as(TagOptions)
def tag(options: TagOptions) -> Result:
    """List the tags that are probably missing from rows that can have several.

    This is the command `halfknown tag`, and its flags are the keywords here.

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
    return TagJob(options).run()


class TagJob(ResultJob[TagDataset]):
    more_files = (TAG_SUMMARY,)

    def __init__(self, options: TagOptions) -> None:
        data = as_source(options.data)
        pairs = _table(options.pairs, "pairs")
        negative_pairs = _table(options.negative_pairs, "negative_pairs")
        super().__init__(options, [data, pairs, negative_pairs])
        check_choice(arg("method"), options.method, METHODS)
        check_labeling(options.labeling)
        self.options = options
        self.least = check_share(arg("min_probability"), options.min_probability)
        columns = [] if options.tags is None else [str(name) for name in np.ravel(options.tags)]
        self.where = TagSources(
            columns, pairs, negative_pairs, as_label(options.negative), options.tag_separator
        )

    def read(self, context: JobContext) -> TagDataset:
        names = {"id": as_label(self.options.id), "group": as_label(self.options.group)}
        return read_tag_dataset(self.data, self.where, names, context, self.seed)

    def work(self, dataset: TagDataset, context: JobContext) -> Result:
        options = self.options
        model = MultilabelPUClassifier(
            _by_tag(options.priors, dataset),
            method=options.method,
            labeling=options.labeling,
            biased_by=feature_names("biased_by", options.biased_by, dataset) or None,
            n_jobs=options.jobs,
            random_state=self.seed,
        )
        result = _fit_and_rank(dataset, model, self.least, context, self.inputs)
        self.check_length(result.summary["n_listed"])
        if options.compact:
            result._use_compact(compacted(model, dataset))
        return result


def _fit_and_rank(
    dataset: TagDataset,
    model: MultilabelPUClassifier,
    least: float,
    context: JobContext,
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
    return Result(summary, model, scores, page, inputs, _files=files)


def _table(given: Any, setting: str) -> Source | None:
    return None if given is None else as_source(given, setting)


def _by_tag(priors: Any, dataset: TagDataset) -> Any:
    """Under the spellings that the tags were given. A tag that is left out needs none."""
    if priors is None:
        return "auto"
    if not hasattr(priors, "items"):
        raise InputError(f"{arg('priors')} takes each tag's name with its share; give a dict.")
    spelt = {dataset.spelling(str(as_label(name))): share for name, share in priors.items()}
    return {name: share for name, share in spelt.items() if name not in dataset.left_out}
