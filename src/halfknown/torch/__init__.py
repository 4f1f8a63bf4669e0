"""PU learning in your own PyTorch training loop."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        'This needs PyTorch; run `pip install ".[torch]"` in the folder that holds halfknown\'s '
        "pyproject.toml.",
        name="torch",
    )

from halfknown.torch.losses import MulticlassPULoss, PULoss
from halfknown.torch.methods import TEDnLoss, VPULoss
from halfknown.torch.sampler import PUBatchSampler
from halfknown.torch.selector import PositiveSelector

__all__ = [
    "MulticlassPULoss",
    "PUBatchSampler",
    "PULoss",
    "PositiveSelector",
    "TEDnLoss",
    "VPULoss",
]
