"""A pretrained model's files, on the disk or on the Hugging Face hub, and the record of them."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import polars as pl

from halfknown.core import progress
from halfknown.core.arrays import Floats
from halfknown.core.errors import InputError, arg, listing
from halfknown.tables.formats.options import Medium
from halfknown.tables.formats.source import MAX_COLUMNS

_MODULES = ("torch", "transformers", "huggingface_hub", "PIL")
DEFAULTS: dict[Medium, str] = {
    "image": "facebook/dinov2-small",
    "text": "sentence-transformers/all-MiniLM-L6-v2",
}
# No other file is fetched: neither code nor pickled weights.
_WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors"]
_SETTINGS = ["config.json", "*processor_config.json", "sentence_bert_config.json"]
_SETTINGS += ["1_Pooling/config.json", "tokenizer*.json", "*_tokens*.json"]
_VOCABULARIES = ["vocab.*", "merges.txt", "s*piece*.model", "tokenizer.model"]
_FILES = [*_WEIGHTS, *_SETTINGS, *_VOCABULARIES]
_LAYERS = "[0-9]*_*/config.json"  # where a sentence model keeps what follows its transformer
_POOLING = "Pooling", "1_Pooling"
# Raise it whenever the same model and content would give another vector. A saved model keeps the
# recipe of its training. Recipe 1 has only the first token, the last or the mean, and no lowercase.
RECIPE = 2
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def require_extra() -> None:
    """Imports nothing, as torch must stay out of this process."""
    if missing := [name for name in _MODULES if find_spec(name) is None]:
        raise InputError(
            f"Embedding images or text needs {listing(missing)}; in halfknown's source folder, "
            'run: pip install ".[embeddings]"'
        )


def _cure() -> str:
    hub = "a model's name on the Hugging Face hub"
    return f"give {arg('embedding_model')} {hub}, or a folder that holds one"


@dataclass(frozen=True)
class Pretrained:
    name: str  # on the hub, or an absolute path
    revision: str | None  # the hub's commit
    folder: Path
    checksum: str  # of every file that bears on the vectors
    recipe: int

    @classmethod
    def find(cls, name: str, revision: str | None = None, recipe: int = RECIPE) -> Self:
        """A folder goes before a model of that name on the hub, unless a revision is asked for."""
        require_extra()
        folder = Path(name).expanduser()
        if revision is None and folder.is_dir():
            folder = folder.resolve()
            name = str(folder)
        elif _HUB_NAME.fullmatch(name):
            folder = _fetch(name, revision, _FILES if recipe == 1 else [*_FILES, _LAYERS])
            revision = folder.name
        else:
            raise InputError(f"There is no folder {name} with an embedding model; {_cure()}.")
        if not (folder / "config.json").is_file():
            raise InputError(
                f"{name} has no config.json, so it is no transformers model; {_cure()}."
            )
        if not _matching(folder, _WEIGHTS):
            raise InputError(
                f"{name} has no model.safetensors, and weights in other formats can run code; "
                "save the model again with save_pretrained, or choose another."
            )
        if recipe > 1:
            _check_layers(name, folder)
        return cls(name, revision, folder, _checksum(folder), recipe)

    @property
    def weights(self) -> list[Path]:
        return _matching(self.folder, _WEIGHTS)


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern)})


def _checksum(folder: Path) -> str:
    whole = hashlib.sha256()
    try:
        for path in _matching(folder, _FILES):
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise InputError(f"Cannot read {error.filename} ({error.strerror}); {_cure()}.") from None
    return whole.hexdigest()


def _check_layers(name: str, folder: Path) -> None:
    """Of a sentence model's layers we run the transformer, the pooling and the scaling to one."""
    layers = [(p.parent.name.partition("_")[2], p.parent.name) for p in folder.glob(_LAYERS)]
    listed = folder / "modules.json"
    if listed.is_file():
        try:
            modules = json.loads(listed.read_bytes())
            layers = [(each["type"].rpartition(".")[2], each["path"]) for each in modules]
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{listed} is damaged; copy the model again.") from None
    for kind, path in layers:
        if kind != "Normalize" and (kind, path) not in (("Transformer", ""), _POOLING):
            raise InputError(
                f"{name} has a {kind} layer in {path!r}, which halfknown does not run, so its "
                f"vectors would be wrong; give {arg('embedding_model')} a model without one, or "
                "embed the texts yourself and give the vectors as columns."
            )
        if kind == "Pooling" and not (folder / path / "config.json").is_file():
            raise InputError(
                f"{name} lacks {path}/config.json, which says how to pool a text's tokens; copy "
                "the whole model again."
            )


def _fetch(name: str, revision: str | None, patterns: list[str]) -> Path:
    """If the hub cannot be reached, its client falls back on a copy that it fetched before.

    It checks that copy against the hub's list of files, but only if it has kept that list. One
    that another program fetched file by file has none.
    """
    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from huggingface_hub.errors import CachedRepoTreeNotFoundError, IncompleteSnapshotError
    from huggingface_hub.utils import disable_progress_bars

    progress.report(f"Fetching {name}", 0, 1)
    try:
        with disable_progress_bars():
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
        if revision is None:  # else a saved model asks, whose checksum will tell
            get_cached_repo_tree(name, revision=folder.name, cache_dir=folder.parents[2])
    except IncompleteSnapshotError:
        raise InputError(
            f"{name} is only partly downloaded, and the Hugging Face hub is out of reach; run "
            f"again when online, or give {arg('embedding_model')} the folder of a whole copy."
        ) from None
    except CachedRepoTreeNotFoundError:
        raise InputError(
            f"{name} may be only partly downloaded, and the Hugging Face hub is out of reach; run "
            f"again when online, or if the copy is whole, give {arg('embedding_model')} {folder}."
        ) from None
    except Exception as error:  # the hub's client lets those of its HTTP library through
        raise InputError(_why_not_fetched(name, error)) from None
    return folder


def _why_not_fetched(name: str, error: BaseException) -> str:
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    status = getattr(response, "status_code", None)
    if status in (401, 403, 404):
        return (
            f"{name} is no folder, and the Hugging Face hub has no such model or refuses it "
            f"(HTTP {status}); check the name, and for a private or gated model set HF_TOKEN."
        )
    cause = getattr(error, "strerror", None) or type(error.__cause__ or error).__name__
    return (
        f"Cannot fetch {name} from the Hugging Face hub ({cause}); check the connection, or copy "
        f"the model here and give {arg('embedding_model')} its folder."
    )


@dataclass(frozen=True)
class Embedding:
    medium: Medium
    model: str
    revision: str | None
    checksum: str
    dimensions: int
    recipe: int = 1  # which a record without one was made by

    @classmethod
    def from_model(cls, medium: Medium, model: Pretrained, dimensions: int) -> Self:
        return cls(medium, model.name, model.revision, model.checksum, dimensions, model.recipe)

    @classmethod
    def from_json(cls, data: Any) -> Self:
        match data:
            case {
                "medium": medium,
                "model": str(model),
                "revision": str() | None as revision,
                "checksum": str(checksum),
                "dimensions": int(dimensions),
            } if medium in get_args(Medium) and 0 < dimensions <= MAX_COLUMNS:
                recipe = data.get("recipe", 1)
                if recipe in range(1, RECIPE + 1):
                    return cls(medium, model, revision, checksum, dimensions, recipe)
        raise InputError("The model file is damaged; copy it again, or make the model again.")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def pretrained(self, instead: str | None) -> Pretrained:
        """The very model of training. `instead` says where it is now, if it has moved."""
        name, revision = (instead, None) if instead else (self.model, self.revision)
        found = Pretrained.find(name, revision, self.recipe)
        if found.checksum != self.checksum:
            raise InputError(
                f"The files of {found.name} are not those of the embedding model of training, "
                f"{self.model}, so the scores would be wrong; give {arg('embedding_model')} an "
                "unchanged copy, or train again."
            )
        return found

    def names(self, source: str) -> list[str]:
        return [f"{source} (embedding {j})" for j in range(self.dimensions)]

    def columns(self, source: str, vectors: Floats) -> pl.DataFrame:
        """A blank cell's vector is zero, as a gap in each dimension would double the columns."""
        filled = np.zeros((len(vectors), self.dimensions), dtype=np.float32)
        if not np.isnan(vectors).all():
            if vectors.shape != filled.shape:
                raise InputError("The model file is damaged; copy it again, or make it again.")
            filled = np.nan_to_num(vectors)
        return pl.from_numpy(filled, self.names(source), orient="row")
