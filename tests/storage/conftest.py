import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import safetensors.numpy

from halfknown.storage.container import seal, unseal
from halfknown.storage.versions import FORMAT


@pytest.fixture(scope="session")
def make():
    """The script that made the sample files, for its data."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("make_samples.py"))))


@pytest.fixture(scope="session")
def sample(make):
    return lambda name: make.FORMATS / str(FORMAT) / f"{name}.halfknown"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.halfknown"


def _records(node, tag):
    if isinstance(node, dict) and isinstance(node.get(tag), dict):
        yield node[tag]
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _records(child, tag)


@pytest.fixture
def forged(sample, path):
    """A sample with one field of one record changed, under a checksum that holds."""

    def forge(name, tag, field, change):
        version, text, packed = unseal(sample(name), FORMAT)
        document, tensors = json.loads(text), safetensors.numpy.load(packed)
        record = next(r for r in _records(document, tag) if field in r)
        if callable(change):
            key = record[field]
            key = key["sparse"][1] if "sparse" in key else key
            [key] = key.values()
            tensors[key] = change(tensors[key]).copy()
        else:
            record[field] = change
        text = json.dumps(document).encode()
        path.write_bytes(seal(version, text, safetensors.numpy.save(tensors)))
        return path

    return forge
