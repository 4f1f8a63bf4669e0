"""Every class that a model file may hold, by its tag.

The parts of a model declare themselves with `core.stored.stored`, as their estimators import them.
An estimator lists what `fit` has set in its `_stored`.
"""

from typing import Any

from halfknown.core.stored import RECORDS, Record, Rule, anything, by_name
from halfknown.estimators.base import Classifier
from halfknown.estimators.compact import CompactModel
from halfknown.estimators.default import PUClassifier
from halfknown.estimators.kernel import KernelPUClassifier
from halfknown.estimators.multiclass import MulticlassPUClassifier
from halfknown.estimators.multilabel import MultilabelPUClassifier
from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.estimators.sar_em import SAREMClassifier
from halfknown.storage.skops_archive import SkopsArchive

# Settings that are code, or that belong to one machine. A loaded model has their defaults.
_LOCAL = ("module", "augment", "device", "checkpoint", "n_jobs")


class EstimatorRecord(Record):
    """The field "settings" goes to the constructor, and the rest are what `fit` has set.

    A setting that a file lacks takes its default. So a new optional setting needs no new format,
    and while it is None it is not even written.
    """

    def __init__(self, cls: type[Classifier], rule: Rule | None = None) -> None:
        super().__init__(cls, {"settings": by_name(anything)} | cls._stored, rule)

    def take_apart(self, whole: Any) -> dict[str, Any]:
        defaults = self.cls().get_params(deep=False)
        settings = {
            name: value
            for name, value in whole.get_params(deep=False).items()
            if name not in _LOCAL and not (value is None and defaults[name] is None)
        }
        if hasattr(settings.get("priors"), "to_dict"):  # a pandas series, whose index matters
            settings["priors"] = settings["priors"].to_dict()
        fitted = {name: getattr(whole, name) for name in whole._stored if hasattr(whole, name)}
        if hasattr(fitted.get("_network"), "plain"):  # a torch module
            fitted["_network"] = fitted["_network"].plain()
        return {"settings": settings} | fitted

    def build(self, values: dict[str, Any]) -> Any:
        estimator = self.cls(**values.pop("settings"))
        vars(estimator).update(values)
        return estimator


def _own_are_packed(model: PUClassifier) -> bool:
    """Only a user's own learner reads X itself, and a file holds those only as an archive."""
    has_own = model.estimator is not None or model.extra_estimators or model._reads_source
    return isinstance(model.estimator, SkopsArchive) or not has_own


ESTIMATORS = {
    "default-estimator": EstimatorRecord(PUClassifier, _own_are_packed),
    "neural-estimator": EstimatorRecord(NeuralPUClassifier),
    "kernel-estimator": EstimatorRecord(KernelPUClassifier),
    "sar-em-estimator": EstimatorRecord(SAREMClassifier),
    "multiclass-estimator": EstimatorRecord(MulticlassPUClassifier),
    "multilabel-estimator": EstimatorRecord(MultilabelPUClassifier),
    "compact-model": EstimatorRecord(CompactModel),
}
BY_TAG: dict[str, Record] = {**RECORDS, **ESTIMATORS}
