"""Checkpoints: keeping a long fit's progress in a folder, and resuming from it.

A fit is resumed by replay. All that the training loop decides follows from its seed and from the
scores that a backend gives it. So a checkpoint holds each epoch's scores, and those states of the
backend that the loop still refers to. On resuming, the loop runs again from the start, but steps
are skipped and the scores are read back until the log ends. Nothing here knows of S, of stopping or
of trial runs, so the loop is free to change.
"""

import hashlib
import json
import os
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import isfunction
from itertools import count
from pathlib import Path
from typing import Any, Self
from uuid import uuid4
from weakref import WeakValueDictionary

import numpy as np
import safetensors.numpy
from scipy import sparse

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError, listing
from halfknown.learners.network.backend import Arrays, Backend, Builder, Mixes, ScoreGradient

_SUFFIX = ".checkpoint"
_DRAFT = "unfinished"
_CHECKSUM = hashlib.sha256().digest_size

_STATE = "state-"


class Checkpoint:
    """Named files of arrays, each a SHA-256 followed by safetensors, and whole or absent.

    `identity` says what the fit depends on. A folder written under another one is refused.
    """

    def __init__(self, folder: Any, identity: dict[str, str]) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"checkpoint is {folder!r}; give the path of a folder, or None.")
        self.folder = Path(folder).expanduser()
        with self._writing():
            self.folder.mkdir(parents=True, exist_ok=True)
        if self.holds("identity") or self.holds("scores-0"):
            self._compare(json.loads(self.read("identity")["json"].tobytes()), identity)
        else:
            self.write("identity", {"json": np.frombuffer(json.dumps(identity).encode(), np.uint8)})

    def holds(self, name: str) -> bool:
        return self._path(name).exists()

    def read(self, name: str) -> Arrays:
        try:
            content = self._path(name).read_bytes()
        except OSError as error:
            raise self.refusal(f"has lost {name}{_SUFFIX} ({error.strerror})") from None
        if hashlib.sha256(content[_CHECKSUM:]).digest() != content[:_CHECKSUM]:
            raise self.refusal(f"is damaged, in {name}{_SUFFIX}")
        return safetensors.numpy.load(content[_CHECKSUM:])

    def write(self, name: str, arrays: Arrays) -> None:
        """Write to a draft, and rename that.

        Unlike `write_files`, this leaves the draft where any fit removes it at its next epoch. So a
        killed fit leaves nothing behind for long, and one that was overtaken finds out before it
        replaces a file of the other.
        """
        content = safetensors.numpy.save({k: np.asarray(a, order="C") for k, a in arrays.items()})
        draft = self._path(f"{_DRAFT}-{uuid4().hex}")  # another fit may be writing here too
        with self._writing():
            with draft.open("wb") as file:
                file.writelines([hashlib.sha256(content).digest(), content])
                file.flush()
                os.fsync(file.fileno())
            try:
                draft.replace(self._path(name))
            except FileNotFoundError:
                raise self.shared() from None

    def remove_stale(self, prefix: str, keep: Container[str]) -> None:
        """Remove the files with this prefix that are not to be kept, and all drafts."""
        with self._writing():
            for path in self.folder.glob(f"*{_SUFFIX}"):
                if path.stem.startswith((prefix, _DRAFT)) and path.stem not in keep:
                    path.unlink(missing_ok=True)

    def shared(self) -> InputError:
        return InputError(
            f"Another fit is using the checkpoint in {self.folder}, or it was deleted; give each "
            "fit its own folder, and start an estimator in one process, without torchrun."
        )

    def refusal(self, fault: str, cure: str = "") -> InputError:
        return InputError(
            f"The checkpoint in {self.folder} {fault}; {cure}delete it or give checkpoint another "
            "folder to start afresh."
        )

    def _compare(self, then: dict[str, str], now: dict[str, str]) -> None:
        if changed := [name for name in then | now if then.get(name) != now.get(name)]:
            seeding = " (call torch.manual_seed before building the module)"
            raise self.refusal(
                f"is of another fit, which differs in {listing(changed)}",
                f"give the same again to resume{seeding if 'module' in changed else ''}, or ",
            )

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}{_SUFFIX}"

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write the checkpoint in {self.folder} ({error.strerror}); free some "
                "space, or give checkpoint another folder."
            ) from None


def described(setting: Any) -> str:
    """The same in every process. A function goes by its own code, and by the values it holds."""
    if isfunction(setting):
        code, held = setting.__code__, [cell.cell_contents for cell in setting.__closure__ or ()]
        setting = code.co_code, code.co_consts, code.co_names, setting.__defaults__, held
    return re.sub(" at 0x\\w+", "", repr(setting))


def digest(*arrays: Any) -> str:
    """A short name for the content of dense or CSR arrays."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(f"{array.shape}{array.dtype}".encode())
        parts = (array.data, array.indices, array.indptr) if sparse.issparse(array) else [array]
        for part in parts:
            hasher.update(np.ascontiguousarray(part).data)
    return hasher.hexdigest()


@dataclass
class _State:
    name: str
    arrays: Arrays | None  # None once they are on the disk

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # its file lasts as long as this very object


class ReplayLog:
    """The scores and states of one fit, which may train several backends in turn."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.length = next(n for n in count() if not checkpoint.holds(f"scores-{n}"))
        self.position = 0
        self.numbers = count()
        self.live_states: WeakValueDictionary[str, _State] = WeakValueDictionary()

    @property
    def replaying(self) -> bool:
        return self.position < self.length

    def recording(self, build: Builder) -> Builder:
        return lambda config, rng: _Recorded(build(config, rng), self)

    def new_state(self, arrays: Arrays | None) -> _State:
        state = _State(f"{_STATE}{next(self.numbers)}", arrays)
        self.live_states[state.name] = state
        return state

    def replay(self, rows_hash: bytes) -> Floats:
        """The next logged scores. `rows_hash` proves that the same batches led up to them."""
        entry = self.checkpoint.read(f"scores-{self.position}")
        if entry["trail"].tobytes() != rows_hash:
            raise self.checkpoint.refusal("trained on other batches, as another release may")
        self.position += 1
        return entry["scores"]

    def commit(self, scores: Floats, rows_hash: bytes) -> None:
        """Log an epoch. In this order, a fit that is killed at any point leaves a whole log."""
        if self.checkpoint.holds(f"scores-{self.position}"):
            raise self.checkpoint.shared()  # that fit is ahead, and needs what this would remove
        states = dict(self.live_states)
        for state in states.values():
            if state.arrays is not None:
                self.checkpoint.write(state.name, state.arrays)
                state.arrays = None
        entry: Arrays = {"scores": scores, "trail": np.frombuffer(rows_hash, np.uint8)}
        self.checkpoint.write(f"scores-{self.position}", entry)
        self.position += 1
        self.checkpoint.remove_stale(_STATE, keep=states)


class _Recorded:
    """A backend whose scores go into the log, or come from it."""

    def __init__(self, inner: Backend, log: ReplayLog) -> None:
        self.inner, self.log = inner, log
        self.current: _State | None = None  # None after a step
        self.behind = False  # whether `inner` has yet to be brought to `current`
        self.rows_hash = hashlib.sha256()  # of the rows of every step

    def step(self, rows: Ints, score_gradient: ScoreGradient, mixes: Mixes | None = None) -> None:
        self.rows_hash.update(rows.astype("<i8").tobytes())
        if self.log.replaying:
            self.behind = True
        else:
            self._caught_up().step(rows, score_gradient, mixes)
        self.current = None

    def scores(self) -> Floats:
        self.state()
        if self.log.replaying:
            return self.log.replay(self.rows_hash.digest())
        scores = self._caught_up().scores()
        self.log.commit(scores, self.rows_hash.digest())
        return scores

    def state(self) -> _State:
        if self.current is None:
            arrays = None if self.log.replaying else self._caught_up().state()
            self.current = self.log.new_state(arrays)
        return self.current

    def restore(self, state: _State) -> None:
        self.current, self.behind = state, True

    def model(self) -> Any:
        return self._caught_up().model()

    def _caught_up(self) -> Backend:
        if self.behind:
            assert self.current is not None  # a replay ends with `scores`, which names a state
            self.inner.restore(self.current.arrays or self.log.checkpoint.read(self.current.name))
            self.behind = False
        return self.inner
