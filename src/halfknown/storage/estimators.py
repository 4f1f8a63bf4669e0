"""What is stored of each estimator. A change to a tag or a field takes a new format."""

from halfknown.core.calibration import Count, Curve
from halfknown.core.mechanism import Edge, Mechanism
from halfknown.core.result import OutOfFoldScores
from halfknown.core.sampling import PopulationCounts
from halfknown.estimators.compact import CompactModel
from halfknown.estimators.default import PUClassifier
from halfknown.estimators.kernel import KernelPUClassifier
from halfknown.estimators.multiclass import MulticlassPUClassifier
from halfknown.estimators.multilabel import MultilabelPUClassifier
from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.estimators.sar_em import SAREMClassifier
from halfknown.features.design import Design
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Schema
from halfknown.judging.cutoff import Cutoff
from halfknown.judging.new_share import ScoreMoments
from halfknown.learners.binary import Ensemble
from halfknown.learners.distillation import Student
from halfknown.learners.kernel.kernels import Expansion
from halfknown.learners.linear import Linear
from halfknown.learners.multiclass import MulticlassEnsemble
from halfknown.learners.network.backend import ModuleWeights
from halfknown.learners.network.mlp import Network
from halfknown.learners.tag_model import TagModel
from halfknown.storage import rules
from halfknown.storage.record import (
    EstimatorRecord,
    Kind,
    a,
    among,
    any_floats,
    anything,
    array,
    by_name,
    count,
    floats,
    ints,
    many,
    number,
    or_absent,
    or_none,
)

_report = many(by_name(anything))

_ALL: dict[str, Kind] = {
    "settings": by_name(anything),
    "_schema": or_none(a(Schema)),
    "_profile": a(TrainingProfile),
    "n_features_in_": count,
    "feature_names_in_": or_absent(array("D", "object")),
    "classes_": array("K"),
}

_BINARY: dict[str, Kind] = _ALL | {
    "_positive": among(0, 1),
    "_census as _population": a(PopulationCounts),
    "_label_log_odds": number,
    "prior_": number,
    "prior_interval_": many(number, "I"),
    "prior_upper_bound_": number,
    "hidden_positives_": number,
    "hidden_positives_interval_": many(number, "I"),
    "hidden_proba_": floats("N"),
    "_assessment as _count": or_none(a(Count)),
    "_scored as _out_of_fold": a(OutOfFoldScores),
    "cutoff_": or_none(a(Cutoff)),
    "has_signal_": or_none(a(bool)),
    "_mechanism": or_absent(a(Mechanism)),
    "_edge": or_absent(or_none(a(Edge))),
    "_later": or_absent(or_none(a(OutOfFoldScores))),
}

_NETWORK: dict[str, Kind] = {
    "_design": or_none(a(Design)),
    "_network": a(Network, ModuleWeights),
    "alpha_": number,
    "history_": _report,
    "best_epoch_": a(int),
    "selected_": ints("s"),
    "n_select_": or_none(a(int)),
}

_SCALE: dict[str, Kind] = {
    "_top_score": or_absent(or_none(number)),
    "_slope": or_absent(number),
    "_intercept": or_absent(number),
}

_DEFAULT: dict[str, Kind] = {
    "_reads_source": a(bool),
    "_assessment as _count": a(Count),
    "_ensemble": a(Ensemble),
    "sample_": or_absent(ints("N")),
    "learners_": _report,
}

_KERNEL: dict[str, Kind] = {
    "_design": a(Design),
    "_model": a(Expansion),
    "_curve": a(Curve),
    "alpha_": number,
    "gamma_": or_none(number),
    "trials_": _report,
    "n_iter_": a(int),
    "objective_": number,
    "duality_gap_": number,
}

_LOGISTIC: dict[str, Kind] = {"_design": a(Design), "_model": a(Linear), "n_iter_": count}

_MULTICLASS: dict[str, Kind] = {
    "_panel as _ensemble": or_none(a(MulticlassEnsemble)),
    "_order": ints("K"),
    "priors_": floats("K"),
    "learners_": _report,
} | {name: or_absent(kind) for name, kind in _NETWORK.items()}

_MULTILABEL: dict[str, Kind] = {
    "_model": a(TagModel),
    "_positive": among(None, 0, 1),
    "_learnt": ints("L"),
    "_written": floats("T"),
    "priors_": any_floats("T"),
    "prior_intervals_": any_floats("TI"),
    "hidden_proba_": floats("NT"),
    "tags_": many(by_name(anything), "L"),
    "learners_": _report,
}

_COMPACT: dict[str, Kind] = {
    "_student": a(Student),
    "_positive": among(None, 0, 1),
    "_moments": or_none(a(ScoreMoments)),
    "agreement_": by_name(number),
    "cutoff_": or_none(a(Cutoff)),
} | {
    name: or_absent((_BINARY | _MULTILABEL)[name])
    for name in ("prior_", "prior_interval_", "priors_", "prior_intervals_", "tags_")
}

ESTIMATORS = {
    "default-estimator": EstimatorRecord(PUClassifier, _BINARY | _DEFAULT, rules.own_is_packed),
    "neural-estimator": EstimatorRecord(NeuralPUClassifier, _BINARY | _NETWORK | _SCALE),
    "kernel-estimator": EstimatorRecord(KernelPUClassifier, _BINARY | _KERNEL),
    "sar-em-estimator": EstimatorRecord(SAREMClassifier, _BINARY | _LOGISTIC),
    "multiclass-estimator": EstimatorRecord(MulticlassPUClassifier, _ALL | _MULTICLASS),
    "multilabel-estimator": EstimatorRecord(MultilabelPUClassifier, _ALL | _MULTILABEL),
    "compact-model": EstimatorRecord(CompactModel, _ALL | _COMPACT),
}
