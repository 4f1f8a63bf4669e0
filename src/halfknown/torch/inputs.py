"""Arrays, tensors and datasets as the batches that a module takes, and as a sketch.

The sketch has a few numbers for each row. It serves to find duplicates and to estimate the prior.
"""

import math
from collections.abc import Iterator, Mapping
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
import torch
from scipy import sparse

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError, warn
from halfknown.features.frames import is_frame
from halfknown.features.schema import Features
from halfknown.learners.network.checkpoint import digest
from halfknown.torch.devices import CPU, seeded, to_numpy

# Keyword arguments, or the module's only argument under the key None.
Batch: TypeAlias = dict[str | None, torch.Tensor]

_LABEL_KEYS = ("label", "labels")

MAX_VECTOR, MAX_GRID = 1024, 256  # numbers kept of a row


class Inputs:
    """The rows of `X`, read a batch at a time, so that they need not fit in memory.

    Labels that come with a dataset's items are never read: they may be the hidden truth.
    """

    def __init__(self, X: Any) -> None:
        _check_kind(X)
        if isinstance(X, list | tuple) and (not X or _is_plain(X[0])):
            X = _tensor(X)
        self.items, self.arrays = X, {}
        if isinstance(X, Mapping) or hasattr(X, "ndim"):
            parts = _arguments(X).items()
            self.arrays = {key: a if hasattr(a, "ndim") else _tensor(a) for key, a in parts}
        lengths = {len(a) if a.ndim else 0 for a in self.arrays.values()} or {len(X)}
        if len(lengths) > 1:
            raise InputError("The arrays in X differ in length; give each one entry for each row.")
        [self.n_rows] = lengths
        if not self.n_rows:
            raise InputError("X is empty; give it rows.")

    def take(self, rows: Ints) -> Batch:
        if self.arrays:
            return {key: _tensor(array[rows]) for key, array in self.arrays.items()}
        if hasattr(self.items, "__getitems__"):
            items = self.items.__getitems__(rows.tolist())
        else:
            items = [self.items[row] for row in rows.tolist()]
        each = [_arguments(_without_label(item)) for item in items]
        return {key: _stacked([_tensor(item[key]) for item in each]) for key in each[0]}

    def batches(self, size: int = 128, rows: Ints | None = None) -> Iterator[Batch]:
        rows = np.arange(self.n_rows) if rows is None else rows
        return (self.take(rows[at : at + size]) for at in range(0, len(rows), size))

    def width(self) -> int:
        """How many numbers a row has. A code, such as a token, stands for very many."""
        with seeded(0, CPU):
            parts = self.take(np.arange(1)).values()
        return sum(part.numel() * (MAX_VECTOR if is_codes(part) else 1) for part in parts)

    def digest(self) -> str:
        with seeded(0, CPU):
            digests = [digest(*map(to_numpy, batch.values())) for batch in self.batches()]
        return digest(np.array(digests, dtype="S"))


def is_codes(part: torch.Tensor) -> bool:
    """Whole numbers reach the module as they are, but for bytes, which are pixels."""
    return not part.is_floating_point() and part.dtype != torch.uint8


def _check_kind(X: Any) -> None:
    if is_frame(X) or sparse.issparse(X):
        raise InputError(
            f"A module takes no {type(X).__name__}; give its numbers as a dense array, with "
            "to_numpy() or toarray(), or leave module out for the built-in network."
        )
    sized = hasattr(X, "__len__") and hasattr(X, "__getitem__")
    if not sized or isinstance(X, str | torch.utils.data.IterableDataset):
        raise InputError(
            f"X is a {type(X).__name__}, whose rows cannot be picked by number; give an array, a "
            "tensor, or a Dataset with a length (of a DataLoader, its .dataset)."
        )


def _is_plain(item: Any) -> bool:
    """Whether it is numbers in nested lists, rather than an item such as (image, label)."""
    if isinstance(item, list | tuple):
        return all(map(_is_plain, item)) and len({np.ndim(part) for part in item}) == 1
    return isinstance(item, Number)


def _without_label(item: Any) -> Any:
    """A list of numbers, such as token ids, is one input."""
    several = isinstance(item, tuple) or (isinstance(item, list) and not _is_plain(item))
    return item[0] if several else item


def _arguments(item: Any) -> dict[str | None, Any]:
    if isinstance(item, Mapping):
        return {key: value for key, value in item.items() if key not in _LABEL_KEYS}
    return {None: item}


def _tensor(values: Any) -> torch.Tensor:
    if isinstance(values, torch.Tensor):
        return values.detach()
    try:
        return torch.from_numpy(np.array(values, order="C"))
    except (TypeError, ValueError):
        raise InputError(
            "X holds something other than numbers in rows of one shape; decode and resize images, "
            "and tokenise and pad text, first or in the Dataset."
        ) from None


def _stacked(items: list[torch.Tensor]) -> torch.Tensor:
    if len(shapes := sorted({tuple(item.shape) for item in items})) > 1:
        raise InputError(
            f"X has items of shape {shapes[0]} and of {shapes[1]}; resize or pad them to one shape."
        )
    return torch.stack(items)


def sketch_inputs(X: Any, estimated: str | None = None) -> tuple[Features, tuple[int, ...]]:
    """Each row averaged down to a few numbers, and the shape of a row.

    `estimated` names the setting, if any, whose "auto" is to be found from those numbers.
    """
    sketches = []
    with seeded(0, CPU):
        for batch in Inputs(X).batches():
            parts = list(batch.values())
            if estimated and any(map(is_codes, parts)):
                raise InputError(
                    f"{estimated}='auto' cannot judge rows by whole-number codes such as tokens; "
                    f"give {estimated}, estimated if need be from the text itself or from "
                    "embeddings. If the numbers are amounts, give them as floats."
                )
            sketches.append(np.hstack([_average_pooled(part) for part in parts]))
    if len({sketch.shape[1] for sketch in sketches}) > 1:
        raise InputError("X has items of different shapes; resize or pad them to one shape.")
    numbers, shape = np.vstack(sketches), tuple(parts[0].shape[1:])
    if (unusable := ~np.isfinite(numbers).all(axis=1)).any():
        raise InputError(
            f"Row {unusable.argmax()} of X (counting from 0) holds NaN or infinity, which the "
            "module would get as it is; fill such values in."
        )
    if estimated and (len(shape) > 1 or numbers.shape[1] < math.prod(shape)):
        warn(
            "prior_from_raw_inputs",
            f"{estimated}='auto' is estimated from {numbers.shape[1]} averages of each row's raw "
            "values, and not by the module. It can be far off where those barely tell the classes "
            f"apart; give {estimated} if you know it, or estimate it from embeddings.",
        )
    return Features(numbers, np.empty((len(numbers), 0), dtype=np.int32), (), ()), shape


def _average_pooled(rows: torch.Tensor) -> Floats:
    """Halving the longest axis, again and again, spares the channels wherever they lie."""
    sizes = list(rows.shape[1:])
    while math.prod(sizes) > (MAX_GRID if len(sizes) > 1 else MAX_VECTOR):
        sizes[sizes.index(max(sizes))] = math.ceil(max(sizes) / 2)
    rows = rows.cpu().double()
    for axis, size in enumerate(sizes, start=1):
        if size < rows.shape[axis]:
            turned = rows.movedim(axis, -1)
            pooled = torch.adaptive_avg_pool1d(turned.reshape(-1, turned.shape[-1]), size)
            rows = pooled.reshape(*turned.shape[:-1], size).movedim(-1, axis)
    return rows.reshape(len(rows), -1).numpy()
