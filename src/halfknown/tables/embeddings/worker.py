"""The process that runs the model.

torch and LightGBM each bring an OpenMP runtime, and the two are reported to crash one process on
macOS. So torch is loaded only in a process of its own, whose memory is free again before training.
"""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import lru_cache
from typing import Any

from halfknown.core.arrays import Floats
from halfknown.tables.embeddings.pretrained import Pretrained
from halfknown.tables.formats.options import Medium


class CannotEmbed(Exception):
    """The parent adds the cure, as it knows what the user calls the arguments."""


def start() -> Executor:
    """The process begins with the first task."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)


def encode(model: Pretrained, medium: Medium, items: list[Any]) -> Floats:
    try:
        return _encoder(model, medium)(items)
    except Exception as error:  # each architecture fails in its own way
        cause = " ".join(str(error).split()).split(". ")[0][:200].rstrip(".")
        cause = cause or type(error).__name__
        raise CannotEmbed(f"{model.name} cannot embed {medium}s ({cause})") from None


@lru_cache(maxsize=1)
def _encoder(model: Pretrained, medium: Medium) -> Any:
    from halfknown.torch.encoders import ImageEncoder, TextEncoder

    if medium == "image":
        return ImageEncoder(model.folder, model.weights)
    return TextEncoder(model.folder, model.weights, model.recipe)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
