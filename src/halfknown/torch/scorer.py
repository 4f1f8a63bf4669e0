"""Scoring rows with a user's torch module, and copying and storing it."""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError, warn
from halfknown.learners.network.backend import Arrays, ModuleWeights
from halfknown.learners.network.checkpoint import digest
from halfknown.torch.arguments import as_columns
from halfknown.torch.devices import device_named, seeded, to_numpy
from halfknown.torch.inputs import Batch, Inputs, is_codes


@dataclass(frozen=True)
class Scorer:
    module: nn.Module
    device: torch.device
    n_outputs: int
    batch_size: int

    @classmethod
    def from_module(cls, module: Any, device: Any, n_outputs: int, batch_size: int) -> Self:
        if not isinstance(module, nn.Module):
            raise InputError(
                f"module is {module!r}; give an instance of torch.nn.Module, as Net()."
            )
        if not any(parameter.is_floating_point() for parameter in module.parameters()):
            raise InputError("The module has no parameters; give one with weights to train.")
        device = device_named(device)
        return cls(copy_of(module).to(device).eval(), device, n_outputs, batch_size)

    @classmethod
    def rebuilt(cls, module: Any, weights: ModuleWeights) -> Self:
        scorer = cls.from_module(module, "auto", weights.n_outputs, weights.batch_size)
        try:
            scorer.set_arrays(weights.arrays)
        except RuntimeError as error:
            raise InputError(
                "The saved weights do not fit this module; build it as it was built for fitting. "
                + " ".join(str(error).split())
            ) from None
        if _layers(module) != weights.layers:
            warn(
                "module_changed",
                "The saved weights fit this module, but its layers are of other kinds than those "
                "that were trained; unless they were only renamed, build it as it was built then.",
            )
        return scorer

    def __call__(self, batch: Batch) -> torch.Tensor:
        """The scores, shaped (n, K), from one forward pass."""
        dtype = next(p.dtype for p in self.module.parameters() if p.is_floating_point())
        moved = {
            key: part.to(self.device, part.dtype if is_codes(part) else dtype)
            for key, part in batch.items()
        }
        named = {key: part for key, part in moved.items() if key is not None}
        # Inside autocast, torch would go on using its casts of the weights from before a step.
        torch.clear_autocast_cache()
        output = self.module(**named) if named else self.module(moved[None])
        n_rows = len(next(iter(moved.values())))
        if isinstance(output, Mapping):
            output = output.get("logits", output)
        return as_columns(getattr(output, "logits", output), n_rows, self.n_outputs)

    def scores(self, inputs: Inputs, rows: Ints | None = None) -> Floats:
        """With dropout off, and batch normalisation on its running statistics."""
        self.module.eval()
        with torch.no_grad(), seeded(0, self.device):
            return np.vstack([to_numpy(self(b)) for b in inputs.batches(self.batch_size, rows)])

    def try_on(self, inputs: Inputs) -> None:
        """Meet a mismatch before the work. This also gives lazy layers their weights."""
        rows = np.arange(min(inputs.n_rows, 2))
        try:
            self.scores(inputs, rows)
        except InputError:
            raise
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            with seeded(0, self.device):
                batch = inputs.take(rows)
            given = ", ".join(
                f"{key or 'a tensor'} of shape {tuple(part.shape)} ({part.dtype})"
                for key, part in batch.items()
            )
            raise InputError(
                f"The module fails on the first rows of X, {given}; give X the shape and type that "
                f"it takes. It says: {error}"
            ) from error

    def exact_scores(self, X: Any) -> Floats:
        inputs = Inputs(X)
        self.try_on(inputs)
        scores = self.scores(inputs).astype(np.float64)
        if (unusable := ~np.isfinite(scores).all(axis=1)).any():
            raise InputError(
                f"The module gives row {unusable.argmax()} of X (counting from 0) no finite score; "
                "fill in any NaN or infinity, and scale X as it was for fitting."
            )
        return scores

    def arrays(self) -> Arrays:
        state = self.module.state_dict()
        if odd := [name for name, value in state.items() if not isinstance(value, torch.Tensor)]:
            raise InputError(
                f"The module's state_dict holds {odd[0]!r}, which is no tensor and so cannot be "
                "kept; make it a tensor or a buffer."
            )
        return {name: to_numpy(value) for name, value in state.items()}

    def set_arrays(self, arrays: Arrays) -> None:
        self.module.load_state_dict({name: torch.tensor(a) for name, a in arrays.items()})

    def digest(self) -> str:
        """Of the layers with their settings, the weights, and which of them are frozen."""
        layout = re.sub(r"0x[0-9a-f]+", "", repr(self.module)).encode()
        trained = [parameter.requires_grad for parameter in self.module.parameters()]
        return digest(np.frombuffer(layout, np.uint8), np.array(trained), *self.arrays().values())

    def plain(self) -> ModuleWeights:
        return ModuleWeights(self.arrays(), _layers(self.module), self.n_outputs, self.batch_size)


def copy_of(module: nn.Module) -> nn.Module:
    """A deep copy, even of a module that holds tensors which were computed from its weights.

    torch refuses to copy those. `weight_norm`, `spectral_norm` and pruning each keep one, and
    compute it anew in every forward pass, so its value without its history is enough.
    """
    try:
        with _Detaching():
            return deepcopy(module)
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"The module cannot be copied ({error}), and only a copy is ever trained; keep open "
            "files, locks and the like outside it."
        ) from error


class _Detaching(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def _layers(module: nn.Module) -> tuple[str, ...]:
    return tuple(type(part).__name__ for part in module.modules() if not list(part.children()))
