"""From images or texts to their vectors, through the cache and the worker."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from itertools import islice
from typing import Any

import numpy as np

from halfknown.core import progress
from halfknown.core.arrays import Floats
from halfknown.core.errors import InputError, arg
from halfknown.tables.embeddings import worker
from halfknown.tables.embeddings.pretrained import Pretrained
from halfknown.tables.formats.options import Medium

_BATCH = 32
_LONGEST_TEXT = 20_000  # characters; more than any model reads, and spares the tokenizer the rest


def embed_texts(texts: Sequence[str | None], model: Pretrained) -> Floats:
    """One row for each text, NaN where it is None."""
    starts = [text and text[:_LONGEST_TEXT] for text in texts]
    keys = [key_of(text.encode()) if text else None for text in starts]
    # Texts of like length go together, as a batch is padded to its longest.
    order = np.argsort([-len(text or "") for text in starts], kind="stable").tolist()
    return embed(keys, starts.__getitem__, model, "text", order=order)


def key_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def embed(
    keys: Sequence[bytes | None],
    load: Callable[[int], Any],
    model: Pretrained,
    medium: Medium,
    order: Iterable[int] | None = None,
) -> Floats:
    """Rows with one key are embedded once. A row is NaN if its key, or what it loads, is None."""
    from halfknown.tables.embeddings.cache import Cache  # some builds of Python lack SQLite

    cache = Cache(f"{medium}-{model.recipe}-{model.checksum[:32]}")
    rows = {key: row for row in order or range(len(keys)) if (key := keys[row])}
    vectors = cache.get(rows)
    loaded = ((key, load(row)) for key, row in rows.items() if key not in vectors)
    sound = (pair for pair in loaded if pair[1] is not None)
    progress.report(f"Embedding {medium}s", len(vectors), len(rows))
    for batch in _encoded(sound, model, medium):
        cache.put(batch)
        vectors |= batch
        stage = f"Embedding {medium}s: {len(vectors):,} of {len(rows):,}"
        progress.report(stage, len(vectors), len(rows))
    gap = np.full(len(next(iter(vectors.values()), [0])), np.nan, dtype=np.float32)
    return np.array([vectors.get(key or b"", gap) for key in keys]).reshape(len(keys), len(gap))


def _encoded(
    items: Iterator[tuple[bytes, Any]], model: Pretrained, medium: Medium
) -> Iterator[dict[bytes, Floats]]:
    """The next batch is loaded while the worker has the last."""
    pending: deque[tuple[list[bytes], Future[Floats]]] = deque()
    executor = worker.start()
    try:
        while (batch := dict(islice(items, _BATCH))) or pending:
            if batch:
                task = executor.submit(worker.encode, model, medium, list(batch.values()))
                pending.append((list(batch), task))
            if len(pending) > 1 or not batch:
                keys, task = pending.popleft()
                yield dict(zip(keys, task.result(), strict=True))
    except worker.CannotEmbed as error:
        raise InputError(
            f"{error}; give {arg('embedding_model')} a model for {medium}s that transformers runs "
            "without custom code."
        ) from None
    except BrokenExecutor:
        raise InputError(
            f"The process that runs {model.name} stopped, perhaps for lack of memory; run again to "
            f"go on from there, or give {arg('embedding_model')} a smaller model."
        ) from None
    finally:
        executor.shutdown(cancel_futures=True)
