"""Where torch computes: the device, its random numbers, and the processes of a distributed run."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import distributed as dist

from halfknown.core.errors import InputError
from halfknown.core.settings import is_auto
from halfknown.risk.terms import local_sums

CPU = torch.device("cpu")


def device_named(name: Any) -> torch.device:
    if is_auto(name):
        name = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        return torch.empty(0, device=torch.device(name)).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f"PyTorch cannot use the device {name!r} here; give 'auto', 'cpu', or an accelerator "
            "that this machine and this build of torch have, such as 'cuda:0'."
        ) from error


def to_numpy(tensor: torch.Tensor) -> NDArray[Any]:
    """A copy on the host. Floats narrower than 32 bits, some of which NumPy lacks, are widened."""
    narrow = tensor.is_floating_point() and tensor.element_size() < 4
    return tensor.detach().to("cpu", torch.float32 if narrow else tensor.dtype, copy=True).numpy()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators, which dropout and augmentations draw from, and put them back."""
    others = [] if device.type == "cpu" else [device]
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(others, device_type=device.type):
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        torch.default_generator.manual_seed(seed)
        for other in others:  # torch.manual_seed would reseed every device
            state = torch.Generator(other).manual_seed(seed).get_state()
            torch.get_device_module(other).set_rng_state(state, other)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


@dataclass(frozen=True)
class Processes:
    """The processes of a distributed run, or the only one."""

    rank: int = 0
    count: int = 1

    @classmethod
    def running(cls, distributed: bool) -> Self:
        """Asked at each use, since Lightning starts its processes after the model is built."""
        if distributed and dist.is_available() and dist.is_initialized():
            return cls(dist.get_rank(), dist.get_world_size())
        return cls()

    def sums(self, *arrays: torch.Tensor) -> list[torch.Tensor]:
        """Sum each array over the rows of all processes, in one exchange."""
        parts = local_sums(*arrays)
        if self.count == 1:
            return parts
        joined = torch.cat(parts)
        dist.all_reduce(joined)
        return list(joined.split([len(part) for part in parts]))

    def gathered(self, own: Any) -> list[Any]:
        """What each process holds, in order of rank."""
        parts = [own] * self.count
        if self.count > 1:
            dist.all_gather_object(parts, own)
        return parts
