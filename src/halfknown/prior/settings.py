"""The tuned constants of the prior's estimate. `python -m benchmarks.prior` varies each of them."""

from dataclasses import dataclass

Z_90 = 1.645  # standard deviations to either end of a 90% interval


@dataclass(frozen=True)
class PriorSettings:
    # The log-normal prior on the calibration curve's slope, for each standard deviation of the
    # known positives' scores. In that unit true slopes vary little between data sets.
    usual_slope: float = 1.55
    slope_spread: float = 0.35
    share_shape: float = 1.5  # both parameters of the Beta prior on the mixture proportion
    elbo_rows: float = 40.0  # how many rows the shape of the scores counts for
    # What a label counts for in an interval, since the scores were fitted to it too.
    effective_size: float = 0.65
    # In log-odds: no real curve is exactly a sigmoid, however many rows there are.
    model_error: float = 0.15
    # With about so few known positives, the estimate moves towards so many hidden ones for each.
    few_labels: float = 28.0
    hidden_per_known: float = 2.0


SETTINGS = PriorSettings()
