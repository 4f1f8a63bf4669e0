"""Fuzz the model loader: any file must load and predict, or raise one of our own errors.

    pip install atheris
    nice python fuzz/model_file.py -max_total_time=600 -timeout=20 -max_len=96

An input is a recipe for spoiling one of the tests' sample files. Most recipes seal the result
again, since the checksum would otherwise stop them all.
"""

import hashlib
import json
import sys
import warnings
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
import numpy as np
import polars as pl
import safetensors.numpy
from scipy import sparse

with atheris.instrument_imports(include=["halfknown"]):
    from halfknown.core.errors import HalfknownError
    from halfknown.storage.container import seal, unseal
    from halfknown.storage.model_file import load
    from halfknown.storage.versions import FORMAT

SAMPLES = Path(__file__).parent.parent / "tests" / "storage" / "formats" / str(FORMAT)
FILES = [(p.read_bytes(), *unseal(p, FORMAT)[1:]) for p in sorted(SAMPLES.glob("*.halfknown"))]
FRAME = pl.read_csv(SAMPLES / "rows.csv", try_parse_dates=True)
MATRIX = sparse.load_npz(SAMPLES / "rows.npz")
MARK, SEAL = 16, 48  # where the mark and the checksum end

INTEGERS = [0, 1, -1, 2, 3, 7, 255, 10**6, 2**31 - 1, -(2**31)]
FLOATS = [0.0, -1.0, 0.5, 1e-320, 1e-30, 9e11, -9e11, 1e30, 1e308, np.inf, -np.inf, np.nan]
VALUES = [None, True, False, [], {}, 2**63, 10**400, {"tuple": []}, *INTEGERS, *FLOATS]
VALUES += ["", "\ud800", "\0", "^.*$", "*", "__class__", "source", "table", "columns", "neighbours"]
TYPES = ["bool", "uint8", "int32", "int64", "uint64", "float16", "float32", "float64", "complex64"]

outcomes = Counter()


def pick(recipe, choices):
    return choices[recipe.ConsumeIntInRange(0, len(choices) - 1)]


def spoil_bytes(recipe, content):
    start = recipe.ConsumeIntInRange(0, pick(recipe, [min(len(content), 80), len(content)]))
    patch = recipe.ConsumeBytes(recipe.ConsumeIntInRange(0, 8))
    return content[:start] + patch + content[start + pick(recipe, [len(patch), 0, 1, 2**30]) :]


def places(node):
    """Each (container, key) in a JSON tree."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list) and key not in ("history_", "trials_", "settings"):
            yield from places(node[key])


def spoil_json(recipe, document):
    if not (everywhere := list(places(document))):
        return
    (node, key), (other, other_key) = pick(recipe, everywhere), pick(recipe, everywhere)
    mine, theirs = (json.loads(json.dumps(value)) for value in (node[key], other[other_key]))
    match recipe.ConsumeIntInRange(0, 4):
        case 0:
            del node[key]
        case 1:
            node[key], other[other_key] = theirs, mine
        case 2 if isinstance(node, dict):
            node[str(other_key)] = node.pop(key)
        case _:
            node[key] = json.loads(json.dumps(pick(recipe, VALUES)))


def spoil_tensor(recipe, tensors):
    name = pick(recipe, sorted(tensors))
    array = np.atleast_1d(tensors[name])
    value = np.array(pick(recipe, FLOATS if array.dtype.kind == "f" else INTEGERS))
    match recipe.ConsumeIntInRange(0, 7):
        case 0:
            array = array.astype(pick(recipe, TYPES))
        case 1:
            array = pick(recipe, [array[:0], array[:1], array[1:], array[..., :1], array[..., 1:]])
        case 2:
            array = pick(recipe, [array.T, array.ravel(), array[None], array[::-1], 2 * array])
        case 3:
            array = tensors[pick(recipe, sorted(tensors))]
        case 4:
            array = np.full_like(array, value.astype(array.dtype))
        case _ if array.size:
            array.flat[recipe.ConsumeIntInRange(0, array.size - 1)] = value.astype(array.dtype)
    tensors[name] = np.array(array, order="C")


def spoilt_file(recipe):
    whole, text, packed = pick(recipe, FILES)
    match recipe.ConsumeIntInRange(0, 15):
        case 0:
            return spoil_bytes(recipe, whole)
        case 1:
            body = spoil_bytes(recipe, whole[SEAL:])
            return whole[:MARK] + hashlib.sha256(body).digest() + body
        case 2:
            return seal(FORMAT, spoil_bytes(recipe, text), packed)
        case 3 | 4:
            return seal(FORMAT, text, spoil_bytes(recipe, packed))
    document, tensors = json.loads(text), safetensors.numpy.load(packed)
    for _ in range(pick(recipe, [1, 1, 2, 4])):
        if recipe.ConsumeBool():
            spoil_json(recipe, document)
        else:
            spoil_tensor(recipe, tensors)
    return seal(FORMAT, json.dumps(document).encode(), safetensors.numpy.save(tensors))


def next_recipe(data, most, seed):
    """Half are drawn afresh, since coverage cannot tell one array's damage from another's."""
    return atheris.Mutate(data, most) if seed % 2 else np.random.default_rng(seed).bytes(most)


def run_one(data):
    path.write_bytes(spoilt_file(atheris.FuzzedDataProvider(data)))
    stage = "refused"
    try:
        model = load(path)
        stage = "loaded, but refused the rows"
        rows = FRAME if model._schema.columns else MATRIX
        model.predict_proba(rows)
        model.predict(rows)
        stage = "predicted"
    except HalfknownError:
        pass
    outcomes[stage] += 1
    if not outcomes.total() % 2000:
        print(dict(outcomes), file=sys.stderr)  # noqa: T201


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.halfknown")
        atheris.Setup(sys.argv, run_one, custom_mutator=next_recipe)
        atheris.Fuzz()
