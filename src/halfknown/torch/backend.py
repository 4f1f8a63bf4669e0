"""Training a user's torch module, as a backend of the training loop."""

from dataclasses import replace

import numpy as np
import torch

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError
from halfknown.learners.network.backend import Arrays, BackendConfig, Mixes, ScoreGradient
from halfknown.learners.network.optimizers import NEGLIGIBLE, averaging_rate
from halfknown.torch.arguments import check_raw
from halfknown.torch.augmentation import Augmentation
from halfknown.torch.devices import seeded, to_numpy
from halfknown.torch.inputs import Inputs, is_codes
from halfknown.torch.scorer import Scorer, copy_of

_SOLVERS = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}
_UNCHANGED = Augmentation()


class TorchBackend:
    """Trains a copy of `start` on the rows `used` of the inputs."""

    def __init__(
        self,
        start: Scorer,
        inputs: Inputs,
        used: Ints,
        config: BackendConfig,
        rng: np.random.Generator,
        augment: Augmentation = _UNCHANGED,
    ) -> None:
        self.scorer = replace(start, module=copy_of(start.module))
        self.inputs, self.used, self.augment = inputs, used, augment
        self.trained = [p for p in self.scorer.module.parameters() if p.requires_grad]
        if not self.trained:
            raise InputError("The whole module is frozen; set requires_grad on some parameters.")
        if config.solver == "adam" and any(p.dtype == torch.float16 for p in self.trained):
            raise InputError(
                "The module's weights are float16, in which Adam divides by zero; give "
                "module.float(), and for speed fit inside torch.autocast with bfloat16."
            )
        self.frozen_norms = list(filter(_is_frozen_norm, self.scorer.module.modules()))
        # Both solvers add weight_decay * theta to the gradient, which is that of the penalty.
        self.optimizer = _SOLVERS[config.solver](
            self.trained, lr=config.learning_rate, weight_decay=2 * config.alpha
        )
        # Each step has its own seed, so one number stands for the state of every generator.
        self.seed = self.first_seed = int(rng.integers(2**62))
        # In 16 bits, the average's small moves would be rounded away.
        averages = config.averaging and all(p.element_size() >= 4 for p in self.trained)
        self.averaged = replace(start, module=copy_of(start.module)) if averages else None

    def step(self, rows: Ints, score_gradient: ScoreGradient, mixes: Mixes | None = None) -> None:
        """P, U and S go through together, so that batch normalisation sees them on one scale."""
        self.seed += 1
        self.scorer.module.train()
        for layer in self.frozen_norms:
            layer.eval()
        with seeded(self.seed, self.scorer.device), torch.enable_grad():
            batch = self.augment(self.inputs.take(self.used[rows]))
            if mixes is not None:
                batch = {key: _with_mixes(part, mixes) for key, part in batch.items()}
            scores = self.scorer(batch)
            check_raw(scores)
            gradient = torch.from_numpy(score_gradient(to_numpy(scores))).to(scores)
            torch.autograd.backward(scores, gradient)
        self.optimizer.step()
        self.optimizer.zero_grad()
        if self.scorer.device.type == "cpu":
            for parameter in self.trained:
                parameter.data.copy_(torch.nn.functional.hardshrink(parameter.data, NEGLIGIBLE))
        if self.averaged is not None:
            rate = averaging_rate(self.seed - self.first_seed)
            # In the same mode, since a layer may merge or cache its weights for evaluation.
            _move_towards(self.averaged.module.train(), self.scorer.module, rate)

    def scores(self) -> Floats:
        return self.model().scores(self.inputs, self.used)

    def state(self) -> Arrays:
        self._evaluate()
        state = {f"module/{name}": array for name, array in self.scorer.arrays().items()}
        if self.averaged is not None:
            state |= {f"averaged/{name}": array for name, array in self.averaged.arrays().items()}
        for number, moments in self.optimizer.state_dict()["state"].items():
            state |= {f"{number}/{name}": to_numpy(value) for name, value in moments.items()}
        return state | {"seed/next": np.array(self.seed)}

    def restore(self, state: Arrays) -> None:
        self._evaluate()
        parts: dict[str, Arrays] = {}
        for key, array in state.items():
            part, name = key.split("/", 1)
            parts.setdefault(part, {})[name] = array
        self.seed = int(parts.pop("seed")["next"])
        self.scorer.set_arrays(parts.pop("module"))
        if self.averaged is not None:
            self.averaged.set_arrays(parts.pop("averaged"))
        moments = {int(n): {k: torch.tensor(a) for k, a in of.items()} for n, of in parts.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def model(self) -> Scorer:
        self._evaluate()
        return self.averaged or self.scorer

    def _evaluate(self) -> None:
        for scorer in self.scorer, self.averaged or self.scorer:
            scorer.module.eval()


def _move_towards(averaged: torch.nn.Module, latest: torch.nn.Module, rate: float) -> None:
    """Running statistics are averaged with the weights that they belong to. Counters are copied."""
    means, values = (
        dict([*module.named_parameters(), *module.named_buffers()]) for module in (averaged, latest)
    )
    with torch.no_grad():
        for name, mean in means.items():
            value = values[name]
            if value.shape != mean.shape:  # a cache that the module keeps up by itself
                continue
            if value.is_floating_point() and (value.requires_grad or value.isfinite().all()):
                mean.lerp_(value, rate)
            else:
                mean.copy_(value)


def _with_mixes(part: torch.Tensor, mixes: Mixes) -> torch.Tensor:
    if is_codes(part):
        raise InputError(
            "VPU mixes rows, which codes such as token ids do not allow; give X as floating-point "
            "numbers, or choose another method."
        )
    part = part if part.is_floating_point() else part.float()
    shares = torch.from_numpy(mixes.shares).to(part).reshape(-1, *[1] * (part.ndim - 1))
    return torch.cat([part, part[mixes.other].lerp(part[mixes.one], shares)])


def _is_frozen_norm(layer: torch.nn.Module) -> bool:
    """Its running statistics are as much a part of a pretrained network as its weights."""
    trained = [parameter.requires_grad for parameter in layer.parameters()]
    return getattr(layer, "track_running_stats", False) and bool(trained) and not any(trained)
