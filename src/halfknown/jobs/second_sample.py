"""The readers in `tables/pu_dataset.py` draw any second sample themselves."""

from halfknown.tables.pu_dataset import PUDataset
from halfknown.tables.sample import ForcedRows


def top_rows(dataset: PUDataset, seed: int) -> ForcedRows | None:
    """None, since the dataset has them already."""
    return None
