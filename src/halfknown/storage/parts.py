"""Every class that a fitted estimator holds, under the tag that stands for it in files.

A class may move or be renamed freely. A change to a tag or a field takes a new format.
"""

from functools import partial

import numpy as np

from halfknown.evaluation.cutoff import Cutoff
from halfknown.evaluation.estimate import Estimate
from halfknown.features.columns import CategoryColumn, DateColumn, NumberColumn
from halfknown.features.design import Design
from halfknown.features.profile import Profile
from halfknown.features.scaling import DenseScaler, SparseScaler
from halfknown.features.schema import Schema
from halfknown.features.text import TextColumn
from halfknown.graph.search import Index
from halfknown.kernel.kernels import Expansion, Kernel
from halfknown.learners.bases import Landmarks, Nodes, Ramps
from halfknown.learners.boosting import Boosted
from halfknown.learners.ensemble import Ensemble, Member
from halfknown.learners.forest import Forest
from halfknown.learners.graph import Spread
from halfknown.learners.linear import Linear
from halfknown.learners.projection import Projection
from halfknown.learners.trees import Trees
from halfknown.learners.views import Basis
from halfknown.multiclass.forest import Forest as ClassForest
from halfknown.multiclass.geometry import Space
from halfknown.multiclass.mixture import Mixture
from halfknown.multiclass.models import Opinion
from halfknown.multiclass.panel import Member as PanelMember
from halfknown.multiclass.panel import Novelty, Panel
from halfknown.multiclass.spread import Spread as ClassSpread
from halfknown.network.mlp import Network
from halfknown.network.weights import ModuleWeights
from halfknown.prior.assessment import Assessment
from halfknown.prior.curve import Curve
from halfknown.prior.histogram import Histogram
from halfknown.prior.scored import Scored
from halfknown.problem.census import Census
from halfknown.problem.evidence import Evidence
from halfknown.storage import rules
from halfknown.storage.kinds import (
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
    or_none,
    sparse_floats,
    words,
)
from halfknown.storage.record import Record

# These work on scaled columns, and must not overflow when distances are taken.
_modest = partial(floats, within=1e12)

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
            "has_gaps": array("n", "bool"),
            "blocks": many(a(SparseScaler)),
        },
    ),
    "dense-scaler": Record(
        DenseScaler, dict.fromkeys(["center", "unit", "mean", "spread"], any_floats("n"))
    ),
    "sparse-scaler": Record(
        SparseScaler, {"unit": any_floats("n"), "rarity": _modest("n")}, rules.units_are_positive
    ),
}

_VIEWS = {
    "basis": Record(
        Basis,
        {
            "design": a(Design),
            "topics": or_none(a(Projection)),
            "oblique": or_none(a(Projection)),
            "geometry": or_none(a(Projection)),
            "ramps": or_none(a(Ramps)),
            "kernel": or_none(a(Landmarks)),
            "nodes": or_none(a(Nodes)),
            "common": or_none(ints("N")),
        },
    ),
    "projection": Record(Projection, {"axes": _modest("NK"), "offset": _modest("K")}),
    "ramps": Record(
        Ramps, {"columns": ints("n")} | dict.fromkeys(["starts", "widths", "means"], floats("n"))
    ),
    "landmarks": Record(Landmarks, {"points": _modest("ND"), "gamma": number}),
    "nodes": Record(Nodes, {"points": _modest("ND")}),
}

_BINARY = {
    "ensemble": Record(
        Ensemble, {"basis": a(Basis), "members": many(a(Member), "N"), "weights": floats("N")}
    ),
    "member": Record(
        Member,
        {
            "name": a(str),
            # The view's name is passed to getattr.
            "view": among("table", "columns", "splines", "kernel", "neighbours"),
            "models": many(a(Forest, Boosted, Linear, Spread), "N"),
            "means": floats("N"),
            "spreads": floats("N"),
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
    "linear": Record(Linear, {"coefficients": floats("N"), "intercept": number}),
    "spread": Record(Spread, {"density": floats("N")}),
    "census": Record(Census, dict.fromkeys(["known", "unlabeled", "negative"], number)),
    "curve": Record(Curve, {"slope": number, "intercept": number}),
    "histogram": Record(
        Histogram,
        dict.fromkeys(["scores", "known", "unlabeled"], floats("N"))
        | {"n_known": number, "n_unlabeled": number},
    ),
    "assessment": Record(
        Assessment,
        {
            "histogram": a(Histogram),
            "share": number,
            "interval": many(number),
            "upper_bound": number,
            "curve": a(Curve),
            "has_signal": a(bool),
        },
    ),
}

_MULTICLASS = {
    "panel": Record(
        Panel,
        {
            "basis": a(Basis),
            "members": many(a(PanelMember), "N"),
            "weights": floats("N"),
            "offsets": floats("K"),
            "novelty": or_none(a(Novelty)),
        },
    ),
    "panel-member": Record(
        PanelMember,
        {"name": a(str), "space": or_none(a(Space)), "model": a(ClassForest, Mixture, ClassSpread)},
    ),
    "novelty": Record(Novelty, {"weights": floats("N"), "intercept": number}),
    "space": Record(Space, {"projection": a(Projection), "index": a(Index)}),
    "index": Record(
        Index,
        {"points": _modest("ND"), "centres": _modest("CD"), "cells": ints("N")},
        rules.cells_are_filled,
    ),
    "class-forest": Record(ClassForest, {"trees": a(Trees)}),
    "mixture": Record(Mixture, {"means": floats("KD"), "variances": floats("KD")}),
    "class-spread": Record(ClassSpread, {"nodes": a(Opinion)}),
    "opinion": Record(Opinion, {"proba": floats("NK"), "familiarity": any_floats("N")}),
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
            "rows_at_once": count,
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
        Profile,
        {
            "cuts": floats("nC"),
            "terms": many(apart(ints("t"))),
            "shares": many(apart(floats("cs"))),
            "n_rows": count,
        },
    ),
    "evidence": Record(
        Evidence,
        {"codes": array("N", "int32", "int64"), "weights": floats("N"), "groups": ints("N")},
    ),
    "scored": Record(
        Scored,
        {"log_odds": floats("N"), "evidence": a(Evidence)}
        | dict.fromkeys(["held_out", "listed", "found"], array("N", "bool")),
        lambda scored: len(scored.evidence) == len(scored.log_odds),
    ),
    "estimate": Record(Estimate, dict.fromkeys(Estimate._fields, number)),
    "cutoff": Record(
        Cutoff,
        {"rule": a(str), "log_odds": number, "rows": ints("n")}
        | dict.fromkeys(["true_finds", "false_alarms"], a(Estimate)),
    ),
}

PARTS = _COLUMNS | _VIEWS | _BINARY | _MULTICLASS | _SINGLE_MODELS | _JUDGING
