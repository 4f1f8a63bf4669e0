"""From format 2 to format 3. It works on the parsed JSON and the tensors, never on classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Fields = dict[str, Any]

_TAGS = {
    "assessment": "count",
    "basis": "transforms",
    "census": "population-counts",
    "class-spread": "label-spreading",
    "evidence": "labels",
    "landmarks": "nystroem-basis",
    "nodes": "knn-graph",
    "panel": "multiclass-ensemble",
    "panel-member": "member",
    "ramps": "spline-basis",
    "scored": "out-of-fold-scores",
    "spread": "positive-density",
}
_OF_BINARY = {"_assessment": "_count", "_census": "_population", "_scored": "_out_of_fold"}
_BINARY = "default-estimator", "neural-estimator", "kernel-estimator", "sar-em-estimator"
_FIELDS = dict.fromkeys(_BINARY, _OF_BINARY) | {
    "assessment": {"share": "unlabeled_prior"},
    "design": {"has_gaps": "has_missing"},
    "ensemble": {"basis": "transforms"},
    "index": {"cells": "lists"},
    "member": {"view": "feature_set"},
    "module-weights": {"rows_at_once": "batch_size"},
    "multiclass-estimator": {"_panel": "_ensemble"},
    "panel": {"basis": "transforms"},
    "scored": {"evidence": "labels"},
    "sparse-scaler": {"rarity": "idf"},
}
_FEATURE_SETS = {"kernel": "landmarks", "design": "scaled"}

# What a file meant that lacks a field. Each of these came with format 2 or 3.
_RANDOM_PICK = {"source": "random", "sampling": "censoring", "relative": None, "scale": 1.0}
_UNBIASED = {
    "_mechanism": {"mechanism": _RANDOM_PICK | {"model": None}},
    "_edge": None,
    "_later": None,
}
_DEFAULTS: dict[str, Fields] = dict.fromkeys(_BINARY, _UNBIASED) | {
    "assessment": {"rests_on": "top rows", "draws": None},
    "design": {"joined_text": None},
    "neural-estimator": _UNBIASED | {"_top_score": None, "_slope": 1.0, "_intercept": 0.0},
    "scored": {"trial_lead": None},
}


def to_format_3(document: Fields, tensors: dict[str, NDArray[Any]]) -> None:
    shapes = _Reshaping(tensors)
    for record in list(_records(document["model"])):
        [(tag, fields)] = record.items()
        names = _FIELDS.get(tag, {})
        fields = _DEFAULTS.get(tag, {}) | {names.get(k, k): v for k, v in fields.items()}
        record.clear()
        record[_TAGS.get(tag, tag)] = shapes.reshaped(tag, fields)


def _records(node: Any) -> Iterator[Fields]:
    """Every record in this part of a document, each after those that it holds."""
    if isinstance(node, list):
        for item in node:
            yield from _records(item)
    elif isinstance(node, dict):
        [content] = node.values()
        yield from _records(list(content.values()) if isinstance(content, dict) else content)
        if isinstance(content, dict):
            yield node


@dataclass(frozen=True)
class _Reshaping:
    """The changes that are more than a new name."""

    tensors: dict[str, NDArray[Any]]

    def reshaped(self, tag: str, fields: Fields) -> Fields:
        match tag:
            case "curve":
                return self.curve(**fields)
            case "tag-model":
                lines = (self.tensors[fields.pop(k)["array"]] for k in ("slopes", "intercepts"))
                each = zip(*(values.tolist() for values in lines), strict=True)
                fields["curves"] = [{"curve": self.curve(*line)} for line in each]
            case "basis":
                return {"design": fields["design"], "feature_sets": _feature_sets(fields)}
            case "member":
                name = fields["feature_set"]
                fields["feature_set"] = _FEATURE_SETS.get(name, name)
            case "panel":
                self.share_links(fields)
            case "class-spread":
                nodes = fields["nodes"]["opinion"]
                return {"proba": nodes["proba"], "inlier_scores": nodes["familiarity"]}
            case "compact-model":
                without_tags = "classes" if fields["_positive"] is None else "binary"
                fields["_kind"] = "tags" if "tags_" in fields else without_tags
            case _ if tag.endswith("-estimator"):
                fields["settings"]["dict"].append(["labeling", "random"])
        return fields

    def curve(self, slope: float, intercept: float, ceiling: float = 1.0) -> Fields:
        """A sigmoid, as a curve through knots."""
        knots = np.array([0.0, 1.0])
        heights = intercept + slope * knots
        if ceiling < 1:  # on a grid so fine that no log-odds moves by 1e-8
            linear = np.sinh(np.linspace(-4.5, 4.5, 40_001)) - np.log1p(-ceiling)
            knots = (linear - intercept) / slope
            heights = np.log(ceiling) - np.logaddexp(-linear, np.log1p(-ceiling))
        return {"knots": self.array(knots), "heights": self.array(heights)}

    def share_links(self, ensemble: Fields) -> None:
        """A graph of several classes held its own space, which is now a feature set."""
        feature_sets = ensemble["transforms"]["transforms"]["feature_sets"]["dict"]
        for record in ensemble["members"]:
            member, name = record["member"], "row-major"
            space = member.pop("space")
            if space is not None:
                name = "adapted-links" if member["name"] == "adapted graph" else "links"
                feature_sets.append([name, {name: space["space"]}])
            member["feature_set"], member["models"] = name, [member.pop("model")]
            member["means"], member["spreads"] = self.array(np.zeros(1)), self.array(np.ones(1))

    def array(self, values: NDArray[Any]) -> Fields:
        name = f"added {len(self.tensors)}"
        self.tensors[name] = values
        return {"array": name}


def _feature_sets(basis: Fields) -> Fields:
    """Format 2 had a field for each transform, which was None if no learner had asked for it."""
    always: dict[str, Fields] = {
        "dense": {"lsa": basis["topics"]},
        "components": {"pca": basis["oblique"]},
        "columns": {"common": basis["common"]},
    } | {name: {} for name in ("table", "curves", "row-major", "scaled", "source")}
    if_fitted = {
        "splines": {"basis": basis["ramps"]},
        "whitened": {"projection": basis["geometry"]},
        "landmarks": {"basis": basis["kernel"]},
        "neighbours": {"graph": basis["nodes"]},
    }
    present = always | {name: own for name, own in if_fitted.items() if all(own.values())}
    return {"dict": [[name, {name: fields}] for name, fields in present.items()]}
