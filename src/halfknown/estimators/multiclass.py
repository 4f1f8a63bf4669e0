"""Several classes from a few labels of each."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from halfknown.core import threads
from halfknown.core.arrays import Floats, Mask
from halfknown.core.errors import InputError, arg, check_choice, warn
from halfknown.core.labels import check_lengths
from halfknown.core.sampling import Labeling, Problem, Sampling, population_mask, read_class_priors
from halfknown.core.settings import generator, is_auto
from halfknown.core.stored import a, floats, ints, optional, or_none
from halfknown.core.subsample import Subsample, equally_weighted
from halfknown.core.targets import (
    is_missing,
    read_classes,
    rows_equal_to,
    split_unlabeled,
    with_other,
)
from halfknown.estimators.base import REPORT
from halfknown.estimators.network import OF_A_NETWORK, NetworkClassifier
from halfknown.estimators.watching import Watch
from halfknown.features.design import Design
from halfknown.features.duplicates import group_labeled_duplicates
from halfknown.features.formats import ColumnType
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Features
from halfknown.learners.multiclass import (
    MulticlassEnsemble,
    calibrate_classes,
    cross_fit_classes,
    prepare_classes,
)
from halfknown.risk.pu import UNBIASED_METHODS, risk_named


class MulticlassPUClassifier(NetworkClassifier):
    """Sort rows into several classes, from a few labels of each and many unlabeled rows.

    In `y`, -1, None and NaN mark the unlabeled rows. The labelled rows of a class are assumed to be
    selected completely at random from that class (SCAR). How many each class has does not matter.

    The settings from `loss` to `n_select` concern only the methods that train a network.

    Parameters
    ----------
    priors : "auto", dict or sequence, default="auto"
        Each labelled class's share of the population, by name or in sorted order. They sum to 1,
        or with `other_label` to less. "auto" estimates them from the unlabeled rows.
    method : {"auto", "aapu", "nnpu", "upu", "supervised"}, default="auto"
        "auto" stacks neighbour graphs, a forest and a mixture model by how well each predicts
        held-out labels. The rest train one network with an output for each class. With the double
        hinge, "upu" is equation 8 of Sansone (2017), and "supervised", which does not train on the
        unlabeled rows, is equation 2. "nnpu" keeps each class's estimated risk on negatives from
        falling below zero. "aapu" also treats the unlabeled rows that look most like a class, a set
        S, as examples of it.
    other_label : optional
        The name for rows that belong to none of the labelled classes. Without it, there are none.
    sampling : {"censoring", "case-control"}, default="censoring"
        How the data came about. Censoring: one table, in which some positives got labelled, so all
        rows are the population. Case-control: the labelled rows were collected separately, so the
        unlabeled rows alone are the population.
    labeling : {"unknown", "random"}, default="unknown"
        For the estimated share of `other_label`. "unknown" allows that the typical rows of each
        class were likelier to get a label, and "random" says that they were not.
    loss : {"double-hinge", "logistic", "sigmoid"}, default="double-hinge"
        The loss of each class against the rest.
    module : torch.nn.Module, optional
        A model to train in place of the built-in network, with one output for each labelled class,
        in sorted order. A copy is trained, and gets `X` unscaled.
    device : str or torch.device, default="auto"
        Where `module` runs. "auto" is the machine's accelerator, or else the CPU.
    checkpoint : str or path, optional
        A folder in which progress is kept after each epoch. The same fit, run again, goes on from
        there to the same result. It takes a whole number as `random_state`.
    hidden_layer_sizes : sequence of int, default=(100, 100)
        The widths of the ReLU layers. Empty for a linear model. Unused with `module`.
    alpha : float or "auto", default="auto"
        The weight of the L2 penalty. "auto" is 0.04 times the mean of prior * (1 - prior). With
        `early_stopping`, methods other than "aapu" also try 0.3 and 4 times that.
    solver : {"adam", "sgd"}, default="adam"
        Adam, or plain stochastic gradient descent.
    learning_rate : float or "auto", default="auto"
        The size of a step. "auto" is 0.001 for Adam and 0.05 for SGD.
    batch_size : int or "auto", default="auto"
        "auto" is a tenth of the rows, between 16 and 256, but at least a fiftieth of them.
    max_epochs : int, default=200
        The most passes over the training rows.
    early_stopping : bool, default=True
        Choose the number of epochs on held-out labels, and then train again on all labels.
    patience : int, default=20
        How many epochs without improvement end a trial run. "aapu" gets 40 more.
    validation_fraction : float, default=0.2
        The share of each class's labels, and of the unlabeled rows, that a trial run holds out.
    selection_start : int or "auto", default="auto"
        The epoch after which S first grows. "auto" is 4, or half of `max_epochs` if that is less.
    n_select : int or "auto", default="auto"
        The rows that join S after each epoch, for each class. "auto" fills S in 80 epochs.
    categorical_features : list of names or positions, or a mask, optional
        Columns to read as categories whatever their type.
    column_types : dict, optional
        From a column's name or position to "number", "date", "category" or "text", in place of the
        type that its cells suggest. It also keeps a column that looks like a row number.
    n_jobs : int, optional
        Threads for the method "auto": one by default, and -1 for every core. The result is the same
        for any number.
    random_state : int, Generator or RandomState, optional
        Seeds the random draws. Give a whole number to get the same result each time.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted, with `other_label` among them; it comes last if it is of another type.
    priors_ : ndarray of shape (n_classes,)
        Each class's share of the population, in the order of `classes_`.
    learners_ : list of dict
        Under "auto", each learner's `name`, `weight` and held-out `accuracy`; else empty.
    history_ : list of dict
        For each epoch of a network's last run: `epoch`, `train_risk`, its parts `positive_risk` and
        `negative_risk`, `validation_risk`, `n_selected`, and `loss_histogram`. The risks are summed
        over the classes.
    module_ : torch.nn.Module
        The trained copy of `module`, in evaluation mode.
    alpha_, best_epoch_, n_select_
        The network's penalty, the epoch that was kept, and the rows selected after each epoch.
    selected_ : ndarray of int
        The rows of `X` that joined S, in that order.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    References
    ----------
    Zhou, Bousquet, Lal, Weston and Schölkopf (2004), "Learning with local and global consistency",
    NeurIPS 16.

    Saerens, Latinne and Decaestecker (2002), "Adjusting the outputs of a classifier to new a priori
    probabilities: a simple procedure", Neural Computation 14.

    Sansone (2017), "Learning neural networks with few labels", course notes.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from halfknown import MulticlassPUClassifier, hide_labels
    >>> X, truth = load_wine(return_X_y=True)
    >>> y = hide_labels(truth, keep=10, per_class=True, random_state=0)
    >>> model = MulticlassPUClassifier(random_state=0).fit(X, y)
    >>> bool((model.predict(X) == truth).mean() > 0.85)
    True
    """

    _kind = "classes"
    _stored = NetworkClassifier._stored | {
        "_ensemble": or_none(a(MulticlassEnsemble)),
        "_order": ints("K"),
        "priors_": floats("K"),
        "learners_": REPORT,
        **{name: optional(kind) for name, kind in OF_A_NETWORK.items()},
    }

    def __init__(
        self,
        priors: Any = "auto",
        *,
        method: str = "auto",
        other_label: Any = None,
        sampling: Sampling = "censoring",
        labeling: Labeling = "unknown",
        loss: str = "double-hinge",
        module: Any = None,
        device: Any = "auto",
        checkpoint: Any = None,
        hidden_layer_sizes: Sequence[int] = (100, 100),
        alpha: float | str = "auto",
        solver: str = "adam",
        learning_rate: float | str = "auto",
        batch_size: int | str = "auto",
        max_epochs: int = 200,
        early_stopping: bool = True,
        patience: int = 20,
        validation_fraction: float = 0.2,
        selection_start: int | str = "auto",
        n_select: int | str = "auto",
        categorical_features: Any = None,
        column_types: Mapping[Any, ColumnType] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.priors = priors
        self.method = method
        self.other_label = other_label
        self.sampling = sampling
        self.labeling = labeling
        self.loss = loss
        self.module = module
        self.device = device
        self.checkpoint = checkpoint
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.solver = solver
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.early_stopping = early_stopping
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.selection_start = selection_start
        self.n_select = n_select
        self.categorical_features = categorical_features
        self.column_types = column_types
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, eval_set: Any = None, callback: Any = None) -> Self:
        """Train on a few labelled rows of each class, and many unlabeled ones.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            A frame may hold numbers, dates, categories, text and missing values. With `module`,
            give what that takes: an array or tensor of any shape, a dict of them, or a `Dataset`.
        y : array-like of shape (n_rows,)
            Each labelled row's class, and -1, None or NaN for an unlabeled row.
        eval_set : (X, y), optional
            Other rows with their true labels. They are scored after each epoch, into `history_`,
            and never steer the training.
        callback : callable, optional
            It is called after each epoch with that epoch's entry of `history_`, also in trial runs.

        Returns
        -------
        self
            The fitted model.
        """
        check_choice("method", self.method, ("auto", *UNBIASED_METHODS, "supervised"))
        threads.count(self.n_jobs)
        risk = None if self.method == "auto" else risk_named(self.method, self.loss)
        of_networks = self.module, self.checkpoint, eval_set, callback
        if risk is None and any(each is not None for each in of_networks):
            raise InputError(
                "method='auto' trains no network, so it has no use for module or checkpoint, nor "
                "for eval_set or callback; choose a method such as 'aapu' or 'nnpu'."
            )
        X, weights = (X.X, X.weights) if isinstance(X, Subsample) else (X, None)
        values, labeled = split_unlabeled(y)
        features = self._learn_features(X, len(values))
        labels = read_classes(values)
        names, other = labels.classes.tolist(), self.other_label is not None
        self._check_labels(labeled, names)

        watch, problem = Watch.read(eval_set, callback, names), None
        if not is_auto(self.priors):
            priors = read_class_priors(self.priors, names, self.other_label)
            problem = Problem(labels.codes, priors, self.sampling, weights)
            problem.check_priors([repr(name) for name in names])
        inside = population_mask(labeled, self.sampling)
        profiled = inside if weights is None else equally_weighted(weights, inside)
        self._profile = TrainingProfile.fit(features, profiled)
        groups = group_labeled_duplicates(features, labels.codes)
        self._ensemble, self.learners_ = None, []
        self._forget_network()
        if risk is None or problem is None:
            given = None if problem is None else problem.unlabeled_priors
            rng = generator(self.random_state)
            with threads.working(self.n_jobs):
                data = prepare_classes(features, labels.codes, groups, rng)
                fit = cross_fit_classes(data, labels.codes, groups, rng)
                ensemble, shares = calibrate_classes(fit, given, self.labeling, other=other)
            if problem is None:
                problem = Problem.from_unlabeled_priors(
                    labels.codes, shares, self.sampling, weights
                )
            if risk is None:
                self._ensemble, self.learners_ = ensemble, fit.report(ensemble.weights)
        if risk is not None:
            self._fit_network(features, X, problem, risk, groups, watch)

        self.classes_, self._order = with_other(labels.classes, self.other_label)
        self.priors_ = np.append(problem.priors, 1 - problem.priors.sum())[self._order]
        return self

    def _check_labels(self, labeled: Mask, names: list[Any]) -> None:
        if self.other_label is not None and is_missing(self.other_label):
            raise InputError(f"{arg('other_label')} is blank; give the other class a name.")
        if self.other_label in names:
            raise InputError(
                f"Some rows are labelled {self.other_label!r}, so it is a class like any other; "
                f"give {arg('other_label')} a new name, or leave it out."
            )
        if self.other_label is not None and self.method == "supervised":
            raise InputError(
                "The supervised method never sees another class; choose a different method, "
                f"or leave {arg('other_label')} out."
            )
        if labeled.all() and self.method != "supervised":
            if self.sampling == "case-control" or self.other_label is not None:
                raise InputError("No row is unlabeled; add some, marked with -1 or None.")
            warn(
                "no_unlabeled_rows",
                "No row is unlabeled, so this is supervised learning; mark them with -1 or None.",
            )

    def _scores(self, features: Features, X: Any) -> Floats:
        if self._ensemble is not None:
            with threads.working(self.n_jobs):
                return self._ensemble.log_proba(features)[:, self._order]
        # A row is of the other class when every output says "not mine".
        return np.pad(self._outputs(features, X), [(0, 0), (0, 1)])[:, self._order]

    def _scaling(self) -> Design | None:
        return self._design if self._ensemble is None else self._ensemble.transforms.design

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Estimate the accuracy on the population, from the labelled rows.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.
        y : array-like of shape (n_rows,)
            Each labelled row's class, and -1, None or NaN for an unlabeled row.
        sample_weight : array-like of shape (n_rows,), optional
            How many rows of the population each row stands for.

        Returns
        -------
        float
            Each class's accuracy on its labelled rows, averaged with `priors_` as the weights.
        """
        predicted = self.predict(X)
        values, labeled = split_unlabeled(y)
        check_lengths(len(predicted), len(values))
        weights = np.ones(len(values)) if sample_weight is None else np.asarray(sample_weight)
        recalls, shares = [], []
        for name, prior in zip(self.classes_, self.priors_, strict=True):
            own = weights * rows_equal_to(name, values, labeled)
            if own.any():
                recalls.append(np.average(predicted == name, weights=own))
                shares.append(prior)
        if not recalls:
            raise InputError("A score takes labelled rows of the known classes; give some.")
        return float(np.average(recalls, weights=shares))
