"""Makes the files of the species example: a landscape, and records of four birds that live in it.

python examples/species.py
"""

import numpy as np
import polars as pl

rng = np.random.default_rng(0)
height, rain, forest = pl.col("height"), pl.col("rain"), pl.col("forest")
HABITATS = {
    "dipper": height.is_between(1000, 1400) & (rain > 1000),
    "skylark": (forest < 0.4) & (height < 1300),
    "nuthatch": forest > 0.55,
    "chough": height > 1400,
}


def sites(x, y):
    height = 900 + 500 * np.sin(x / 14) * np.cos(y / 19) + 6 * x
    rain = 1100 + 400 * np.sin((x + 2 * y) / 30)
    forest = rng.beta(2, 2, len(x))
    return pl.DataFrame({"x": x, "y": y, "height": height, "rain": rain, "forest": forest})


# Most visits are near the road at y = 30, and a bird that is there gets recorded one time in two.
visits = sites(rng.uniform(0, 100, 2000), (30 + rng.laplace(0, 15, 2000)) % 100)
visits = visits.with_columns(site=pl.format("S{}", pl.int_range(pl.len())))
records = pl.concat(
    visits.filter(suits & (rng.random(len(visits)) < 0.5)).select("site", species=pl.lit(name))
    for name, suits in HABITATS.items()
)
records.write_csv("records.csv")
visits.join(records, on="site", how="semi").write_csv("sites.csv")
of_dipper = pl.col("species") == "dipper"
for name, own in {"dipper": of_dipper, "other_birds": ~of_dipper}.items():
    visits.join(records.filter(own), on="site", how="semi").write_csv(f"{name}.csv")
sites(*np.mgrid[0.5:100, 0.5:100].reshape(2, -1)).write_csv("grid.csv")
