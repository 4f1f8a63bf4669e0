"""The options of the jobs with several classes: `classify` and `tag`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from halfknown.jobs.options.shared import Labeling, ResultOptions, Sampling
from halfknown.tables.formats.options import ColumnNames


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(ResultOptions):
    """Of `classify`.

    Parameters
    ----------
    data : DataFrame, str or path
        A pandas or polars frame, a file, or a folder of parts, images or texts.
    label : str
        The column of classes, which is blank or -1 where a row is unlabeled. The classes are read
        as text. In a folder of images or texts, each subfolder is a class.
    priors : dict, optional
        Each class's share of all rows, such as {"cat": 0.2, "dog": 0.8}. By default estimated.
    sampling : {"censoring", "case-control"}, default="censoring"
        Censoring: some of the table's rows got a label. Case-control: the labelled rows were
        collected separately, and the priors are shares of the unlabeled ones.
    method : {"auto", "aapu", "nnpu", "upu", "supervised"}, default="auto"
        "auto" combines several learners. The others are networks, which hold the table in memory.
    other_label : str, optional
        Look for rows of none of the labelled classes, and call them this.
    """

    data: Any = field(kw_only=False)
    label: str | None = None
    priors: Mapping[Any, float] | None = None
    sampling: Sampling = "censoring"
    method: Literal["auto", "aapu", "nnpu", "upu", "supervised"] = "auto"
    other_label: str | None = None


@dataclass(frozen=True, kw_only=True)
class TagOptions(ResultOptions):
    """Of `tag`.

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
    """

    data: Any = field(kw_only=False)
    tags: ColumnNames = None
    pairs: Any = None
    tag_separator: str | None = None
    negative: Any = None
    negative_pairs: Any = None
    group: str | None = None
    biased_by: ColumnNames = None
    priors: Mapping[Any, float] | None = None
    labeling: Labeling = "unknown"
    method: Literal["auto", "nnpu", "upu"] = "auto"
    min_probability: float = 0.1
