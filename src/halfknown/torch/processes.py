"""The processes of a distributed run, or the only one."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import distributed as dist

from halfknown.risk.terms import local_sums


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1

    @classmethod
    def running(cls, distributed: bool) -> Self:
        """Asked at each use, since Lightning starts its processes after the model is built."""
        if distributed and dist.is_available() and dist.is_initialized():
            return cls(dist.get_rank(), dist.get_world_size())
        return cls()

    def sums(self, *arrays: torch.Tensor) -> list[torch.Tensor]:
        """Over the rows of all processes, in one exchange."""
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
