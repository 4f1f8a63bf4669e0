"""Every class that a fitted estimator holds, under the tag that stands for it in files.

A class may move or be renamed freely. A change to a tag or a field takes a new format.
"""

from functools import partial
from typing import get_args

import numpy as np

from halfknown.core.calibration import Count, Curve, CurveDraws, Grounds, ScoreHistogram
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Edge, Effect, Mechanism, NamedColumn, PropensityModel, Source
from halfknown.core.result import OutOfFoldScores
from halfknown.core.sampling import PopulationCounts, Sampling
from halfknown.features.columns import CategoryColumn, DateColumn, NumberColumn, TextColumn
from halfknown.features.design import DenseScaler, Design, JoinedText, SparseScaler
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Schema
from halfknown.features.words import JoinedWords
from halfknown.judging.cutoff import Cutoff
from halfknown.judging.estimate import Estimate
from halfknown.judging.new_share import ScoreMoments
from halfknown.learners.binary import Ensemble, Member
from halfknown.learners.boosting import Boosted
from halfknown.learners.cooccurrence import Cooccurrence
from halfknown.learners.cross_fitting import Prediction
from halfknown.learners.distillation import Student
from halfknown.learners.feature_sets import (
    FittedTransforms,
    KNNGraph,
    LinearSplineBasis,
    NystroemBasis,
    Projection,
)
from halfknown.learners.forest import ClassForest, Forest
from halfknown.learners.kernel.kernels import Expansion, Kernel
from halfknown.learners.linear import Linear
from halfknown.learners.mixture import GaussianMixture
from halfknown.learners.multiclass import ClassMember, MulticlassEnsemble
from halfknown.learners.neighbours import IVFIndex
from halfknown.learners.network.backend import ModuleWeights
from halfknown.learners.network.mlp import Network
from halfknown.learners.novelty import Novelty
from halfknown.learners.sklearn_adapter import SklearnModel
from halfknown.learners.spreading import LabelSpreading, NeighbourSpace, PositiveDensity
from halfknown.learners.tag_learners import TagForest
from halfknown.learners.tag_model import TagModel
from halfknown.learners.tag_network import TagNetwork
from halfknown.learners.tags import TagEnsemble
from halfknown.learners.trees import Trees
from halfknown.storage import rules
from halfknown.storage.record import (
    Kind,
    Record,
    a,
    among,
    any_floats,
    apart,
    array,
    by_name,
    count,
    either,
    floats,
    ints,
    many,
    number,
    or_absent,
    or_none,
    sparse_floats,
    words,
)
from halfknown.storage.skops_archive import SkopsArchive

# These work on scaled columns, and must not overflow when distances are taken.
_modest = partial(floats, within=1e12)


def _for_each_tag(shape: str) -> Kind:
    """A binary model's array, which a model of several tags has with one more axis."""
    return either(floats(shape), floats(f"{shape}K"))


_COLUMNS = {
    "schema": Record(
        Schema,
        {
            "columns": by_name(a(NumberColumn, DateColumn, CategoryColumn, TextColumn)),
            "width": count,
            "named": a(bool),
        },
        rules.columns_fill_width,
    ),
    "number-column": Record(NumberColumn, {}),
    "date-column": Record(DateColumn, {}),
    "category-column": Record(CategoryColumn, {"levels": words}),
    "text-column": Record(TextColumn, {"vocabularies": many(words, "N")}),
    "design": Record(
        Design,
        {
            "numbers": a(DenseScaler),
            "has_gaps as has_missing": array("n", "bool"),
            "blocks": many(a(SparseScaler)),
            "joined_text": or_absent(or_none(a(JoinedText))),
        },
    ),
    "joined-text": Record(
        JoinedText, {"words": a(JoinedWords), "scaler": a(SparseScaler)}, rules.words_fill_scaler
    ),
    "joined-words": Record(JoinedWords, {"blocks": ints("B"), "places": ints("N")}),
    "dense-scaler": Record(
        DenseScaler, dict.fromkeys(["center", "unit", "mean", "spread"], any_floats("n"))
    ),
    "sparse-scaler": Record(
        SparseScaler,
        {"unit": any_floats("n"), "rarity as idf": _modest("n")},
        rules.units_are_positive,
    ),
}

_TRANSFORMS = {
    "basis": Record(
        FittedTransforms,
        {
            "design": a(Design),
            "topics as lsa": or_none(a(Projection)),
            "oblique as pca": or_none(a(Projection)),
            "geometry as whitened": or_none(a(Projection)),
            "ramps as splines": or_none(a(LinearSplineBasis)),
            "kernel": or_none(a(NystroemBasis)),
            "nodes": or_none(a(KNNGraph)),
            "common": or_none(ints("N")),
        },
    ),
    "projection": Record(Projection, {"axes": _modest("NK"), "offset": _modest("K")}),
    "ramps": Record(
        LinearSplineBasis,
        {"columns": ints("n")} | dict.fromkeys(["starts", "widths", "means"], floats("n")),
    ),
    "landmarks": Record(NystroemBasis, {"points": _modest("ND"), "gamma": number}),
    "nodes": Record(KNNGraph, {"points": _modest("ND")}),
}

_BINARY = {
    "ensemble": Record(
        Ensemble,
        {
            "basis as transforms": a(FittedTransforms),
            "members": many(a(Member), "N"),
            "weights": _for_each_tag("N"),
        },
    ),
    "member": Record(
        Member,
        {
            "name": a(str),
            # The feature set's name is passed to getattr.
            "view as feature_set": among(
                "table", "columns", "splines", "curves", "kernel", "neighbours", "design", "source"
            ),
            "models": many(
                a(Forest, Boosted, Linear, PositiveDensity, TagForest, TagNetwork, SklearnModel),
                "N",
            ),
            "means": _for_each_tag("N"),
            "spreads": _for_each_tag("N"),
        },
    ),
    "trees": Record(
        Trees,
        {
            "width": count,
            "roots": ints("T"),
            "columns": ints("N"),
            "thresholds": floats("N"),
            "steps": ints("NS"),
            "values": floats("LK"),
        },
        rules.trees_end_in_leaves,
    ),
    "forest": Record(Forest, {"trees": a(Trees)}),
    "boosted": Record(Boosted, {"trees": a(Trees)}),
    "linear": Record(
        Linear, {"coefficients": _for_each_tag("N"), "intercept": either(number, floats("K"))}
    ),
    "own-model": Record(SklearnModel, {"estimators": many(count, "N")}),  # see own_learner.py
    "own-learner": Record(
        SkopsArchive,
        {"content": array("N", "uint8"), "skops_version": a(str), "versions": by_name(a(str))},
    ),
    "spread": Record(PositiveDensity, {"density": _for_each_tag("N")}),
    "census": Record(PopulationCounts, dict.fromkeys(["known", "unlabeled", "negative"], number)),
    "curve": Record(Curve, dict.fromkeys(["knots", "heights"], floats("N")), rules.knots_rise),
    "curve-draws": Record(
        CurveDraws,
        {"log_odds": floats("N"), "chances": floats("DN")},
        lambda draws: len(draws.log_odds) > 1,
    ),
    "histogram": Record(
        ScoreHistogram,
        dict.fromkeys(["scores", "known", "unlabeled"], floats("N"))
        | {"n_known": number, "n_unlabeled": number},
    ),
    "assessment": Record(
        Count,
        {
            "histogram": a(ScoreHistogram),
            "share as unlabeled_prior": number,
            "interval": many(number),
            "upper_bound": number,
            "curve": a(Curve),
            "draws": or_absent(or_none(a(CurveDraws))),
            "has_signal": a(bool),
            "rests_on": or_absent(among(*get_args(Grounds))),
        },
    ),
}

_LABELING = {
    "mechanism": Record(
        Mechanism,
        {
            "source": among(*get_args(Source)),
            "sampling": among(*get_args(Sampling)),
            "relative": or_none(floats("N")),
            "scale": number,
            "model": or_none(a(PropensityModel)),
        },
    ),
    "propensity-model": Record(
        PropensityModel,
        {
            "intercept": number,
            "effects": many(a(Effect)),
            "elapsed": or_none(a(Effect)),
            "floor": number,
        },
    ),
    "effect": Record(
        Effect,
        {"column": a(NamedColumn), "values": floats("N"), "effects": floats("E")},
        lambda effect: len(effect.effects) == len(effect.values) + 1,
    ),
    "named-column": Record(
        NamedColumn, {"name": a(str), "kind": among("number", "category", "time"), "place": a(int)}
    ),
    "edge": Record(
        Edge,
        dict.fromkeys(["column", "where"], a(str))
        | {"n_unlabeled": count, "n_known": a(int), "n_expected": number},
    ),
}

_MULTICLASS = {
    "panel": Record(
        MulticlassEnsemble,
        {
            "basis as transforms": a(FittedTransforms),
            "members": many(a(ClassMember), "N"),
            "weights": floats("N"),
            "offsets": floats("K"),
            "novelty": or_none(a(Novelty)),
        },
    ),
    "panel-member": Record(
        ClassMember,
        {
            "name": a(str),
            "space": or_none(a(NeighbourSpace)),
            "model": a(ClassForest, GaussianMixture, LabelSpreading),
        },
    ),
    "novelty": Record(Novelty, {"weights": floats("N"), "intercept": number}),
    "space": Record(NeighbourSpace, {"projection": a(Projection), "index": a(IVFIndex)}),
    "index": Record(
        IVFIndex,
        {"points": _modest("ND"), "centres": _modest("CD"), "cells as lists": ints("N")},
        rules.lists_are_filled,
    ),
    "class-forest": Record(ClassForest, {"trees": a(Trees)}),
    "mixture": Record(GaussianMixture, {"means": floats("KD"), "variances": floats("KD")}),
    "class-spread": Record(LabelSpreading, {"nodes": a(Prediction)}),
    "opinion": Record(
        Prediction, {"proba": floats("NK"), "familiarity as inlier_score": any_floats("N")}
    ),
}

_TAGS = {
    "tag-model": Record(
        TagModel,
        {
            "ensemble": a(TagEnsemble),
            "curves": many(a(Curve), "K"),
            "mechanisms": many(a(Mechanism), "K"),
            "cooccurrence": a(Cooccurrence),
        }
        | dict.fromkeys(["label_log_odds", "frequencies"], floats("K")),
    ),
    "tag-ensemble": Record(
        TagEnsemble,
        {
            "stack": a(Ensemble),
            "intercepts": floats("K"),
            "borrowing": floats("FKK"),
            "units": floats("K"),
        },
    ),
    "cooccurrence": Record(
        Cooccurrence, {"effects": floats("KK"), "intercepts": floats("K"), "exclusive": a(bool)}
    ),
    "tag-forest": Record(TagForest, {"trees": a(Trees)}),
    "tag-network": Record(TagNetwork, {"network": a(Network)}),
}

_SINGLE_MODELS = {
    "network": Record(
        Network, {"sizes": many(count), "theta": floats("N")}, rules.layers_fill_theta
    ),
    "module-weights": Record(
        ModuleWeights,
        {
            "arrays": by_name(a(np.ndarray)),
            "layers": many(a(str)),
            "n_outputs": count,
            "rows_at_once as batch_size": count,
        },
    ),
    "student": Record(
        Student,
        {
            "design": a(Design),
            "splines": a(LinearSplineBasis),
            "terms": or_none(a(Projection)),
            "network": a(Network),
        },
    ),
    "kernel": Record(Kernel, {"gamma": or_none(number)}),
    "expansion": Record(
        Expansion,
        {
            "kernel": a(Kernel),
            "centers": either(floats("nD"), sparse_floats("nD")),
            "weights": floats("n"),
            "bias": number,
        },
        rules.linear_is_summed,
    ),
}

_JUDGING = {
    "profile": Record(
        TrainingProfile,
        {
            "cuts": floats("nC"),
            "terms": many(apart(ints("t"))),
            "shares": many(apart(floats("cs"))),
            "n_rows": count,
        },
    ),
    "evidence": Record(
        PULabels,
        {"codes": array("N", "int32", "int64"), "weights": floats("N"), "groups": ints("N")},
    ),
    "scored": Record(
        OutOfFoldScores,
        {"log_odds": floats("N"), "evidence as labels": a(PULabels)}
        | {"trial_lead": or_absent(or_none(floats("N")))}
        | dict.fromkeys(["held_out", "listed", "found"], array("N", "bool")),
        lambda scores: len(scores.labels) == len(scores.log_odds),
    ),
    "score-moments": Record(
        ScoreMoments,
        dict.fromkeys(["population", "positives", "prior"], floats("N")),
        lambda moments: len(moments.prior) == 3,
    ),
    "estimate": Record(Estimate, dict.fromkeys(Estimate._fields, number)),
    "cutoff": Record(
        Cutoff,
        {"rule": a(str), "log_odds": number, "rows": ints("n")}
        | dict.fromkeys(["true_finds", "false_alarms"], a(Estimate)),
    ),
}

PARTS = _COLUMNS | _TRANSFORMS | _BINARY | _LABELING | _MULTICLASS | _TAGS
PARTS |= _SINGLE_MODELS | _JUDGING
