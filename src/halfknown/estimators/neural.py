"""A network trained on a PU risk: that of uPU, nnPU, aaPU, VPU or TEDn, or a user's own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.calibration import shift_to_mean
from halfknown.core.errors import check_choice
from halfknown.core.labels import PULabels
from halfknown.core.sampling import Labeling, Problem, Sampling
from halfknown.core.settings import generator, is_auto
from halfknown.core.stored import number, or_none
from halfknown.estimators.binary import BinaryClassifier
from halfknown.estimators.network import OF_A_NETWORK, NetworkClassifier
from halfknown.estimators.propensities import find_correction
from halfknown.estimators.watching import Watch
from halfknown.features.formats import ColumnType
from halfknown.features.schema import Features
from halfknown.learners.catalogue import BESIDE_TORCH, BUILT_IN
from halfknown.learners.cross_fitting import Deadline
from halfknown.learners.network.methods import TEDn
from halfknown.learners.network.settings import calibrates
from halfknown.risk.losses import TRAINING_LOSSES
from halfknown.risk.own import OwnRisk
from halfknown.risk.pu import (
    PU_METHODS,
    UNBIASED_METHODS,
    WithNegatives,
    risk_named,
    supervised_share,
)
from halfknown.risk.terms import Risk
from halfknown.risk.variational import VariationalRisk, normalised

_SCALE = {"_top_score": or_none(number), "_slope": number, "_intercept": number}


class NeuralPUClassifier(NetworkClassifier, BinaryClassifier):
    """Train a neural network on known positives and unlabeled rows.

    It minimises a PU risk: an estimate of the loss on positives and negatives that needs no
    negative. P stands for the known positives below, and S for the rows that aaPU selects.

    Unless it is told otherwise, it assumes that the known positives were selected completely at
    random from all positives (SCAR). If large cases were checked more often, or recent ones are not
    confirmed yet, say so with `biased_by` or `time_column`, or it will count too few positives.

    Parameters
    ----------
    prior : float or "auto", default="auto"
        The positives' share of the population, known ones included. "auto" first estimates it,
        as `estimate_prior` does.
    method : {"aapu", "nnpu", "upu", "vpu", "tedn"} or callable, default="aapu"
        uPU minimises an unbiased estimate of the risk, which a network overfits. nnPU keeps the
        estimate's negative part from falling below zero. aaPU is nnPU that also treats the most
        positive-looking unlabeled rows, a set S, as positives. VPU's loss needs no prior. TEDn
        drops the top of the unlabeled rows, and takes the rest as negative. A risk of your own is
        called as ``method(scores, positive, population, prior)``, and returns its value and its
        gradient by `scores`. The first three are arrays, with a number for each row of a batch, so
        that ``positive @ scores`` is the mean score in P.
    sampling : {"censoring", "case-control"}, default="censoring"
        How the data came about. Censoring: one table, in which some positives got labelled, so all
        rows are the population. Case-control: the labelled rows were collected separately, so the
        unlabeled rows alone are the population.
    labeling : {"unknown", "random"}, default="unknown"
        How the known positives were picked. "unknown" allows that the obvious ones were likelier to
        get a label. "random" says that they are a random pick of all positives (SCAR), but for any
        bias that is named. Only then are a bound on the prior and a recall guaranteed.
    loss : {"logistic", "sigmoid", "double-hinge"}, default="logistic"
        Only the logistic loss aims at probabilities. With the others, they merely rank.
    module : torch.nn.Module, optional
        A model with one output, to train in place of the built-in network. A copy is trained. It
        gets `X` unscaled: an array or tensor of any shape, a dict of them, or a `Dataset`.
    device : str or torch.device, default="auto"
        Where `module` runs. "auto" is the machine's accelerator, or else the CPU.
    checkpoint : str or path, optional
        A folder in which progress is kept after each epoch. The same fit, run again, goes on from
        there to the same result. It takes a whole number as `random_state`.
    hidden_layer_sizes : sequence of int, default=(100, 100)
        The widths of the ReLU layers. Empty for a linear model. Unused with `module`.
    alpha : float or "auto", default="auto"
        The weight of the penalty, the sum of the squares of all weights and biases. "auto" is at
        most 0.04 * prior * (1 - prior), and less with many known positives for each input, unless
        held-out rows show that the network then overfits.
    solver : {"adam", "sgd"}, default="adam"
        Adam, or plain stochastic gradient descent.
    learning_rate : float or "auto", default="auto"
        The size of a step. "auto" is 0.05 for SGD, and for Adam 0.004, or 0.001 with `module` or
        the printed variant.
    batch_size : int or "auto", default="auto"
        "auto" is a tenth of the training rows, between 16 and 256. A batch grows past it where
        it must, to hold enough of P and S.
    max_epochs : int, default=200
        The most passes over the training rows.
    early_stopping : bool, default=True
        Stop when the validation risk has not improved for `patience` epochs. With too few labels
        to hold one out, the training risk is used. The best epoch is restored, but aaPU keeps its
        last, and so does nnPU with fewer than 1,000 known positives.
    patience : int, default=20
        How many epochs without improvement end the training. The pooled aaPU first selects for
        2,000 steps, and nnPU with few known positives first trains for 500.
    validation_fraction : float, default=0.2
        The share of the known positives, and of the unlabeled rows, that is held out. With fewer
        than 1,000 known positives that is for a trial run, and a second run trains on all rows.
    beta : float, default=0
        How far B, the estimated risk of the negatives, may fall below zero before nnPU corrects.
    gamma : float, default=1
        The size of that correction: on a batch where B < -beta, nnPU steps on -gamma * B alone.
    variant : {"pooled", "printed"}, default="pooled"
        "printed" trains any method as its paper does: without noise, averaging or a second run.
        For aaPU, S then only grows, adds to the weight of the positives, and each step is a plain
        one on the clamped risk. "pooled" picks S afresh each epoch, shares P's weight with it, and
        in the end counts it as known. It also calibrates the scores to the prior and the held-out
        rows, but not those of VPU and TEDn, which find their own level.
    selection_start : int or "auto", default="auto"
        The epoch after which S first grows. "auto" waits for the validation risk to settle.
    n_select : int or "auto", default="auto"
        The rows by which S grows after each epoch. "auto" fills it in about 400 steps. Under
        "printed" it tries 0 and the paper's grid, scaled to the data, and keeps the best.
    noise : float or "auto", default="auto"
        The standard deviation of Gaussian noise on the training inputs, where a column's own is
        about 1. "auto" goes by the gaps between the known positives. It is 0 for sparse input and
        text, and with `module` for anything but one vector of floats a row.
    averaging : bool or "auto", default="auto"
        Score with a moving average of the weights. "auto" is True unless `variant` is "printed".
    augment : callable, None or "auto", default="auto"
        With `module`, a function from a training batch to a changed one, such as a random flip.
        "auto" moves each image by up to a sixteenth of its side. Images have 1 or 3
        channels, before or after sides of at least 16 pixels, and neighbours that are alike.
    biased_by : list of names or positions, optional
        Columns on which it depended whether a positive got its label, such as an amount or a
        region. They may hold numbers or categories, and may bear on being positive too.
    time_column : name or position, optional
        The date of each row, where recent positives may not have their label yet. A row's age is
        then not learnt from, unless `biased_by` names the column too.
    pos_label : optional
        The value of `y` that marks a known positive. Not needed for 1/0, 1/-1 or True/False.
    categorical_features : list of names or positions, or a mask, optional
        Columns to read as categories whatever their type.
    column_types : dict, optional
        From a column's name or position to "number", "date", "category" or "text", in place of
        the type that its cells suggest. It also keeps a column that looks like a row number.
    random_state : int, Generator or RandomState, optional
        Seeds the random draws. Give a whole number to get the same result each time.

    Attributes
    ----------
    hidden_proba_ : ndarray of shape (n_rows,)
        Each training row's chance of being positive given its label: 1 for a known positive,
        and 0 for a known negative. Those of the unlabeled rows add up to `hidden_positives_`. The
        network has trained on most of these rows, or all.
    hidden_positives_, hidden_positives_interval_ : float, and (low, high)
        How many unlabeled rows are expected to be positive, with a 90% interval.
    prior_, prior_interval_ : float, and (low, high)
        The prior with a 90% interval. An estimate assumes that the rows that look most positive
        really all are (the positive subdomain assumption). Both ends of a given prior's interval
        are that prior.
    prior_upper_bound_ : float
        The most that the prior can be, with 95% confidence and without that assumption. With a
        given prior nothing is estimated, and this is only what known negatives leave.
    propensity_ : ndarray of shape (n_rows,)
        Each training row's chance of having a label if it is positive. Without a stated bias it is
        the same for all.
    has_signal_ : bool or None
        Whether the known positives differ from the unlabeled rows by more than chance. None with a
        given prior.
    cutoff_ : Cutoff or None
        What `choose_cutoff` chose since the last fit. `predict` applies it.
    history_ : list of dict
        For each epoch: `epoch`, `train_risk`, its parts `positive_risk` and `negative_risk`,
        `validation_risk`, `n_selected`, and `loss_histogram`. With `eval_set` also `eval_error`
        and `eval_auc`, and for TEDn its own estimate of the `prior`. After a trial run, the
        validation risks are that run's.
    module_ : torch.nn.Module
        The trained copy of `module`, in evaluation mode.
    alpha_ : float
        The weight of the penalty that was used.
    best_epoch_ : int
        The epoch whose network was kept, counted from 1.
    selected_ : ndarray of int
        The rows of `X` in S, the most positive first, or as printed in the order in which they
        joined. The kept network trained on the first ``history_[best_epoch_ - 1]["n_selected"]``.
    n_select_ : int or None
        The rows by which S grew after each epoch. 0 if aaPU selected none, and None for the other
        methods.
    classes_ : ndarray of shape (2,)
        The two values of `y`, sorted. `predict` gives one of them.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    References
    ----------
    du Plessis, Niu and Sugiyama (2014), "Analysis of learning from positive and unlabeled data",
    NeurIPS.

    Kiryo, Niu, du Plessis and Sugiyama (2017), "Positive-unlabeled learning with non-negative risk
    estimator", NeurIPS.

    Xu et al. (2019), "Revisiting sample selection approach to positive-unlabeled learning: turning
    unlabeled data into positive rather than negative", arXiv:1901.10155.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import NeuralPUClassifier, hide_labels
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> model = NeuralPUClassifier(prior=0.37, random_state=0).fit(X, y)
    >>> bool((model.predict(X) != benign).mean() > 0.9)
    True
    """

    _stored = BinaryClassifier._stored | OF_A_NETWORK | _SCALE

    def __init__(
        self,
        prior: float | str = "auto",
        *,
        method: str | Callable[..., Any] = "aapu",
        sampling: Sampling = "censoring",
        labeling: Labeling = "unknown",
        loss: str = "logistic",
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
        beta: float = 0.0,
        gamma: float = 1.0,
        variant: str = "pooled",
        selection_start: int | str = "auto",
        n_select: int | str = "auto",
        noise: float | str = "auto",
        averaging: bool | str = "auto",
        augment: Callable[[Any], Any] | str | None = "auto",
        biased_by: Any = None,
        time_column: Any = None,
        pos_label: Any = None,
        categorical_features: Any = None,
        column_types: Mapping[Any, ColumnType] | None = None,
        random_state: Any = None,
    ) -> None:
        self.prior = prior
        self.method = method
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
        self.beta = beta
        self.gamma = gamma
        self.variant = variant
        self.selection_start = selection_start
        self.n_select = n_select
        self.noise = noise
        self.averaging = averaging
        self.augment = augment
        self.biased_by = biased_by
        self.time_column = time_column
        self.pos_label = pos_label
        self.categorical_features = categorical_features
        self.column_types = column_types
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        known_negative: Any = None,
        groups: Any = None,
        labeled_at: Any = None,
        propensity: Any = None,
        eval_set: Any = None,
        callback: Any = None,
    ) -> Self:
        """Train on known positives and unlabeled rows.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            A frame may hold numbers, dates, categories, text and missing values. With `module`,
            give what that takes: an array or tensor of any shape, a dict of them, or a `Dataset`.
        y : array-like of shape (n_rows,)
            1, True or `pos_label` for a known positive. All other rows are unlabeled.
        known_negative : mask of shape (n_rows,), optional
            Rows that were checked and are not positive.
        groups : array-like of shape (n_rows,), optional
            Rows with the same value, such as one customer's, are not independent. They are held out
            together, and count for less in an interval.
        labeled_at : array-like of shape (n_rows,), optional
            With `time_column`, the date on which each known positive got its label.
        propensity : array-like of shape (n_rows,), optional
            If you know it: each row's chance of having a label if it is positive, above 0 and at
            most 1. It takes the place of `biased_by` and `time_column`.
        eval_set : (X, y), optional
            Other rows with their true labels. They are scored after each epoch, into `history_`,
            and never steer the training.
        callback : callable, optional
            It is called after each epoch with that epoch's entry of `history_`, and for the printed
            aaPU also for each `n_select` that is tried.

        Returns
        -------
        self
            The fitted model.
        """
        risk = self._risk()
        features, labels = self._learn_data(X, y, known_negative, None, groups)
        classes = self.classes_[[1 - self._positive, self._positive]].tolist()
        watch = Watch.read(eval_set, callback, classes, partial(self._while_training, labels))
        bias = self._read_bias(X, features, labels, labeled_at, propensity)
        correction = find_correction(
            bias, features, labels, generator(self.random_state), Deadline()
        )
        features = bias.to_learn_from(features)
        learners = BUILT_IN if self.module is None else BESIDE_TORCH
        self._settle_prior(features, labels, correction, learners)
        direct = supervised_share(labels)
        if self.method in UNBIASED_METHODS and direct:
            risk = WithNegatives(risk, TRAINING_LOSSES[self.loss], direct)
        problem = Problem(labels.codes, np.array([self.prior_]), self.sampling)
        share = self._population.unlabeled_prior(self.prior_)
        if self._mechanism.biased:
            # The known positives are a random pick of the hidden ones among the balanced rows.
            priors = np.array([self._mechanism.balanced_share(share, labels)])
            weights = self._mechanism.balanced(labels).weights
            problem = Problem(labels.codes, priors, "case-control", weights)
        trained = self._fit_network(features, X, problem, risk, labels.groups, watch)
        self._slope = trained.slope
        outputs = self._slope * self._outputs(features, X)
        self._top_score, self._intercept = self._scale(outputs, labels)
        scores = _log_odds(outputs[:, 0], self._top_score, self._intercept)
        # A network's probabilities need not add up to the count, so the list's are made to.
        self._label_log_odds = -self._shift(scores, labels)
        log_odds = scores - self._label_log_odds
        held_out = np.isin(np.arange(len(scores)), trained.result.held_out)
        self._set_hidden(log_odds, labels, held_out)
        if trained.trial_scores is not None:
            outputs = self._slope * trained.trial_scores.astype(float)
            scores = self._while_training(labels, outputs, outputs)[:, 0]
            lead = scores + self._shift(scores, labels) - log_odds
            self._out_of_fold = replace(self._out_of_fold, trial_lead=lead)
        return self

    def _risk(self) -> Risk:
        check_choice("variant", self.variant, ("pooled", "printed"))
        if callable(self.method):
            return OwnRisk(self.method)
        check_choice("method", self.method, PU_METHODS)
        check_choice("loss", self.loss, TRAINING_LOSSES)
        if self.method == "vpu":
            return VariationalRisk()
        if self.method == "tedn":
            return TEDn(TRAINING_LOSSES[self.loss], estimates=is_auto(self.prior))
        return risk_named(self.method, self.loss, self.beta, self.gamma, self.variant)

    def _scores(self, features: Features, X: Any) -> Floats:
        return _log_odds(
            self._slope * self._outputs(features, X)[:, 0], self._top_score, self._intercept
        )

    def _while_training(self, labels: PULabels, outputs: Floats, training: Floats) -> Floats:
        return _log_odds(outputs, *self._scale(training, labels))

    def _scale(self, training: Floats, labels: PULabels) -> tuple[float | None, float]:
        """From the outputs for the training rows: VPU's highest, and what is added to any score."""
        lift = self._population.label_log_odds(self._population.unlabeled_prior(self.prior_))
        if calibrates(self.get_params(deep=False)):
            # A network that has learnt P by heart scores other positives too low.
            return None, self._shift(training[:, 0], labels) + lift
        top = float(training.max()) if self.method == "vpu" else None
        return top, lift if self._mechanism.biased else 0.0

    def _shift(self, scores: Floats, labels: PULabels) -> float:
        """What makes the unlabeled rows' probabilities add up to the number of hidden positives."""
        share = self._population.unlabeled_prior(self.prior_)
        offsets = self._mechanism.offsets(labels, share)
        return shift_to_mean(scores + offsets, labels.weights * labels.unlabeled, share)


def _log_odds(outputs: Floats, top: float | None, intercept: float) -> Floats:
    return (outputs if top is None else normalised(outputs, top)) + intercept
