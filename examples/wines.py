"""Makes the files of the tags example: wines, of whose tags only some were written down.

python examples/wines.py
"""

import numpy as np
import polars as pl

rng = np.random.default_rng(0)
N_ROWS, N_NEW = 3000, 200

wines = pl.DataFrame(
    {
        "wine": [f"W{number:04}" for number in range(N_ROWS + N_NEW)],
        "sugar": rng.lognormal(1.5, 1, N_ROWS + N_NEW).round(1),
        "tannin": rng.gamma(2, 1, N_ROWS + N_NEW).round(2),
        "alcohol": rng.normal(12.5, 1.2, N_ROWS + N_NEW).round(1),
        "vessel": rng.choice(["steel", "barrel", "concrete"], N_ROWS + N_NEW),
    }
)
truth = wines[:N_ROWS].select(
    red=pl.col("tannin") > 1.8,
    dry=pl.col("sugar") < 4,
    sweet=pl.col("sugar") > 18,
    oaked=(pl.col("vessel") == "barrel") & (pl.col("tannin") > 1),
    heavy=pl.col("alcohol") + pl.col("tannin") > 17,
)
written = truth.to_numpy() & (rng.random(truth.shape) < 0.4)
tags = ["; ".join(np.array(truth.columns)[row]) for row in written]
wines[:N_ROWS].with_columns(tags=pl.Series(tags)).write_csv("wines.csv")
wines[N_ROWS:].write_csv("new_wines.csv")
missing = (truth.to_numpy() & ~written).sum(axis=0).tolist()
print("Missing in truth:", dict(zip(truth.columns, missing, strict=True)))
