"""The estimator that `find`'s options ask for, and the options that it cannot honour."""

from typing import Any

import numpy as np

from halfknown.core.errors import InputError, arg, check_choice
from halfknown.core.sampling import Sampling, check_labeling, check_sampling
from halfknown.core.settings import check_share, is_auto
from halfknown.estimators.default import PUClassifier
from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.estimators.sar_em import SAREMClassifier
from halfknown.jobs.options.binary import FindOptions
from halfknown.risk.pu import PU_METHODS


def binary_model(options: FindOptions, sampling: Sampling, seed: int, any_checked: bool) -> Any:
    method, labeling = options.method, options.labeling or "unknown"
    check_choice(arg("method"), method, ("auto", *PU_METHODS, "sar-em"))
    check_sampling(sampling)
    check_labeling(labeling)
    prior = options.prior if is_auto(options.prior) else check_share("The prior", options.prior)
    if method != "auto":
        _refuse_what_needs_the_default(options, any_checked)
    model: Any
    if method == "auto":
        model = PUClassifier(
            prior, sampling=sampling, time_limit=options.time_limit, n_jobs=options.jobs
        )
    elif method == "sar-em":
        _check_suits_sar_em(options, sampling)
        model = SAREMClassifier()
    else:
        model = NeuralPUClassifier(prior, method=method, sampling=sampling)
    model.labeling, model.random_state = labeling, seed
    return model


def _refuse_what_needs_the_default(options: FindOptions, any_checked: bool) -> None:
    if options.time_limit is not None:
        raise InputError(
            f"{arg('time_limit')} is for the default method; leave it out, or leave out "
            f"{arg('method')}."
        )
    if any_checked:
        raise InputError(
            f"{'SAR-EM' if options.method == 'sar-em' else 'A network'} would take checked rows "
            f"for a random pick, which they are not; leave out {arg('method')}, or "
            f"{arg('checked')}."
        )


def _check_suits_sar_em(options: FindOptions, sampling: Sampling) -> None:
    if not is_auto(options.prior) or sampling != "censoring":
        raise InputError(
            f"SAR-EM estimates the prior itself, and only for {arg('sampling', 'censoring')}; give "
            f"that and no {arg('prior')}, or leave out {arg('method')}."
        )
    unnamed = options.biased_by is None or np.size(options.biased_by) == 0
    if options.time_column or options.propensity or unnamed:
        raise InputError(
            f"SAR-EM takes its bias from {arg('biased_by')} alone; give only that, or leave "
            f"out {arg('method')}."
        )
