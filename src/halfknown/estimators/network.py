"""What the two network estimators share."""

from collections.abc import Callable
from copy import copy
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError, warn
from halfknown.core.labels import check_lengths
from halfknown.core.sampling import Problem, check_sampling
from halfknown.core.settings import check_count_or_auto, generator, is_auto
from halfknown.core.stored import a, ints, number, or_none
from halfknown.estimators.base import REPORT, Classifier
from halfknown.estimators.watching import Watch
from halfknown.features.design import Design
from halfknown.features.schema import Features
from halfknown.learners.network.backend import Builder, ModuleWeights, NumpyBackend
from halfknown.learners.network.checkpoint import Checkpoint, ReplayLog, described, digest
from halfknown.learners.network.mlp import Network
from halfknown.learners.network.noise import MAX_POSITIVES, usual_noise
from halfknown.learners.network.settings import penalty, with_usual
from halfknown.learners.network.trainer import Trained, Trainer, tuned_for_classes
from halfknown.risk.terms import Risk

BATCH_SIZE = 256  # that a module scores, unless `batch_size` says what fits in memory

# All that `_fit_network` sets, and how it is stored.
OF_A_NETWORK = {
    "_design": or_none(a(Design)),
    "_network": a(Network, ModuleWeights),
    "alpha_": number,
    "history_": REPORT,
    "best_epoch_": a(int),
    "selected_": ints("s"),
    "n_select_": or_none(a(int)),
}


class NetworkClassifier(Classifier):
    """Expects the settings that `NeuralPUClassifier` documents, as attributes.

    A module reads `X` itself. The `Features` of such a fit are a sketch of the rows, which serves
    to find duplicates and to estimate the prior.
    """

    module: Any
    device: Any
    checkpoint: Any
    batch_size: int | str
    random_state: Any

    @property
    def module_(self) -> Any:
        """The trained copy of `module`, in evaluation mode."""
        check_is_fitted(self, "classes_")
        if self._schema is not None:
            raise AttributeError("There is no module_, as this model was fitted without a module.")
        return self._network.module

    def __sklearn_clone__(self) -> Any:
        """scikit-learn would fail to copy some modules, such as one with `weight_norm`."""
        source = copy(self)
        if hasattr(self.module, "state_dict"):
            from halfknown.torch.scorer import copy_of  # late, since torch is an extra

            source.module = copy_of(self.module)
        return super(NetworkClassifier, source).__sklearn_clone__()

    def _learn_features(self, X: Any, n_labels: int) -> Features:
        if self.checkpoint is not None and not isinstance(self.random_state, Integral):
            raise InputError(
                "A resumed fit must make the same random draws; with checkpoint, give "
                "random_state a whole number."
            )
        if self.module is None:
            if str(self.device) not in ("auto", "cpu"):
                raise InputError(
                    f"device is {self.device!r}, but the built-in network runs on the CPU; give a "
                    "torch module as module, or leave device out."
                )
            if callable(getattr(self, "augment", None)):
                raise InputError(
                    "augment changes the batches of a torch module; give one as module, or leave "
                    "augment out. The built-in network has noise."
                )
            if getattr(X, "ndim", 2) > 2:
                raise InputError(
                    f"X has shape {tuple(X.shape)}, but the built-in network takes a table; "
                    "flatten its rows with X.reshape(len(X), -1), or give a module."
                )
            return super()._learn_features(X, n_labels)
        from halfknown.torch.inputs import sketch_inputs  # late, since torch is an extra

        check_sampling(self.sampling)
        for setting in ("categorical_features", "column_types"):
            if getattr(self, setting) is not None:
                raise InputError(f"A module gets X as it is; leave {setting} out.")
        given = self.get_params(deep=False)
        estimated = [name for name in ("prior", "priors") if str(given.get(name)) == "auto"]
        sketch, shape = sketch_inputs(X, *estimated)
        check_lengths(len(sketch), n_labels)
        self._schema, self.n_features_in_ = None, shape[0] if shape else 1  # type: ignore[assignment]
        self.__dict__.pop("feature_names_in_", None)
        return sketch

    def _read_features(self, X: Any) -> Any:
        check_is_fitted(self, "classes_")
        return None if self._schema is None else super()._read_features(X)

    def _fit_network(
        self,
        features: Features,
        X: Any,
        problem: Problem,
        risk: Risk,
        groups: Ints,
        watch: Watch,
    ) -> Trained:
        given = self.get_params(deep=False)
        rng = generator(self.random_state)
        used = np.flatnonzero(problem.labeled | (given["method"] != "supervised"))
        build, describe, filled = self._builder(features, X, used, problem)
        log = None
        if self.checkpoint is not None:
            given.pop("column_types")  # the digest of X covers it
            names = given.keys() - {"checkpoint", "device", "n_jobs", "biased_by", "time_column"}
            identity = {name: described(given[name]) for name in names}
            identity |= describe() | {"y": digest(problem.codes), "groups": digest(groups)}
            if problem.weights is not None:
                identity["the propensities"] = digest(problem.weights.round(6))
            identity["the class shares"] = str(problem.priors.round(9).tolist())
            log = ReplayLog(Checkpoint(self.checkpoint, identity))
            build = log.recording(build)
        observe = watch.observer(self._network_input, lambda: log is not None and log.replaying)
        trainer = Trainer(build, problem.subset(used), risk, groups[used], observe)
        given = tuned_for_classes(trainer, filled, rng) if len(problem.priors) > 1 else filled
        trained = trainer.train(given, rng)
        result = trained.result
        if not np.ptp(trained.scores, axis=0).max() > 1e-6:
            warn(
                "constant_scores",
                "The network gives every row the same score; lower learning_rate or alpha.",
            )
        self._network = trained.backend.model()
        self.alpha_ = penalty(trained.alpha, problem.priors)
        self.history_, self.best_epoch_ = result.history, result.kept_epoch
        self.selected_, self.n_select_ = used[result.selected], result.n_select
        return trained

    def _forget_network(self) -> None:
        """Lest it be saved with a later fit."""
        for name in OF_A_NETWORK:
            self.__dict__.pop(name, None)

    def _builder(
        self, features: Features, X: Any, used: Ints, problem: Problem
    ) -> tuple[Builder, Callable[[], dict[str, str]], dict[str, Any]]:
        """How to build a backend, how to tell its start from another fit's, and the settings."""
        self._design: Design | None = None
        given, known = self.get_params(deep=False), np.flatnonzero(problem.codes == 0)
        if self.module is None:
            self._design, matrix = Design.learn(features)
            given = with_usual(given, problem, matrix.shape[1])
            noise = given["noise"]
            if is_auto(noise):
                some = known[:: len(known) // MAX_POSITIVES + 1]
                noise = usual_noise(matrix[some]) if isinstance(matrix, np.ndarray) else 0.0
            build = partial(NumpyBackend.build, matrix[used], noise=float(noise))
            return build, lambda: {"X": digest(matrix)}, given
        from halfknown.torch.augmentation import Augmentation
        from halfknown.torch.backend import TorchBackend
        from halfknown.torch.inputs import Inputs
        from halfknown.torch.scorer import Scorer

        batch_size = check_count_or_auto("batch_size", self.batch_size) or BATCH_SIZE
        start = Scorer.from_module(self.module, self.device, len(problem.priors), batch_size)
        inputs = Inputs(X)
        start.try_on(inputs)
        given = with_usual(given, problem, inputs.width())
        augment = Augmentation.choose(inputs, known, given["noise"], given["augment"])
        trains = partial(TorchBackend, start, inputs, used, augment=augment)
        return trains, lambda: {"X": inputs.digest(), "module": start.digest()}, given

    def _network_input(self, X: Any) -> Any:
        """New rows as the network takes them, while it is still being trained."""
        if self._design is None:
            return X
        return self._design.transform(self._schema.read(X, type(self).__name__))

    def _outputs(self, features: Features, X: Any) -> Floats:
        rows = X if self._design is None else self._design.transform(features)
        return self._network.exact_scores(rows)
