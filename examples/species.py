"""Makes the files of the species example: a landscape, and sightings of a bird that lives in it.

python examples/species.py
"""

import numpy as np
import polars as pl

rng = np.random.default_rng(0)


def sites(x, y):
    height = 900 + 500 * np.sin(x / 14) * np.cos(y / 19) + 6 * x
    rain = 1100 + 400 * np.sin((x + 2 * y) / 30)
    forest = rng.beta(2, 2, len(x))
    return pl.DataFrame({"x": x, "y": y, "height": height, "rain": rain, "forest": forest})


def random_sites(n):
    return sites(*rng.uniform(0, 100, (2, n)))


suits = pl.col("height").is_between(1000, 1400) & (pl.col("rain") > 1000) & (pl.col("forest") > 0.3)
random_sites(2000).filter(suits).head(90).write_csv("sightings.csv")
random_sites(5000).write_csv("background.csv")
grid = sites(*np.mgrid[0.5:100, 0.5:100].reshape(2, -1))
grid.write_csv("grid.csv")
print(f"The bird lives on {grid.select(suits.mean()).item():.1%} of the land.")
