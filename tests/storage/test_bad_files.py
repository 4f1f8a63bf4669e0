import hashlib
import pickle
import struct
import zlib

import numpy as np
import pytest

from halfknown import load, save
from halfknown.core.errors import InputError
from halfknown.learners.trees import Tree, Trees
from halfknown.storage import container
from halfknown.storage.container import seal, unseal
from halfknown.storage.versions import FORMAT


def refused(path, message="is damaged or incomplete; copy it again"):
    with pytest.raises(InputError, match=message):
        load(path)


def sealed(n_text, n_tensors, packed):
    body = struct.pack("<IQQ", FORMAT, n_text, n_tensors) + packed
    return b"halfknown model\n" + hashlib.sha256(body).digest() + body


def test_any_cut_or_changed_byte_is_noticed(sample, path):
    whole = sample("multiclass-network").read_bytes()
    for at in [*range(1, 80), *range(80, len(whole), 41), len(whole) - 1]:
        path.write_bytes(whole[:at])
        refused(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        refused(path, "is damaged" if at >= 16 else "is not a halfknown model")


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps({}), b"PK\3\4" * 40])
def test_a_file_that_is_no_model(content, path):
    path.write_bytes(content)
    refused(path, "is not a halfknown model; give a file written by")


def test_a_path_that_is_no_file(path):
    refused(path, "Cannot read .*No such file")
    refused(path.parent, "Cannot read")


def test_a_newer_file(sample, path):
    path.write_bytes(seal(FORMAT + 1, *unseal(sample("neural"), FORMAT)[1:]))
    refused(path, "saved by a newer halfknown.*; upgrade")


def test_the_unpacked_size_is_limited(sample, path, monkeypatch):
    zeros = zlib.compress(bytes(10**7))
    for sizes in [(2, 2**31), (2**28, 0)]:
        path.write_bytes(sealed(*sizes, zeros))
        refused(path, "unpacks to more than")
    for packed in (zeros, b"not zlib"):
        path.write_bytes(sealed(2, 8, packed))
        refused(path)
    model = load(sample("neural"))
    monkeypatch.setattr(container, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="larger than a model file may be"):
        save(model, path)


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"[]",
        b"[" * 100_000,
        b'{"model":1,"extras":{"dict":[]}}',
        b'{"model":{"os.system":{}}}',
    ],
    ids=range(5),
)
def test_json_that_is_no_model(text, sample, path):
    path.write_bytes(seal(FORMAT, text, unseal(sample("neural"), FORMAT)[2]))
    refused(path)


@pytest.mark.parametrize(
    "spoilt", [(b'["values",["', b'["values",[0.5,"'), (b'["range",[', b'["range",[1,')]
)
def test_a_columns_format_that_is_malformed(spoilt, sample, path):
    _, text, tensors = unseal(sample("default"), FORMAT)
    path.write_bytes(seal(FORMAT, text.replace(*spoilt), tensors))
    refused(path)


def test_a_harmless_forgery_loads(forged):
    load(forged("default", "member", "name", "another"))
    load(forged("default", "trees", "thresholds", lambda x: x + 1))


@pytest.mark.parametrize(
    "forgery",
    [
        ("biased", "mechanism", "relative", lambda x: x[1:]),
        ("biased", "named-column", "place", 99),
        ("biased", "effect", "effects", lambda x: x[1:]),
        ("default", "member", "feature_set", "__class__"),
        ("default", "member", "feature_set", "source"),
        ("default", "member", "feature_set", "neighbours"),
        ("default", "trees", "steps", lambda x: -x),
        ("default", "trees", "steps", lambda x: x * 10**6),
        ("default", "trees", "steps", lambda x: x * [1, 0]),
        ("default", "trees", "roots", lambda x: x + 1),
        ("default", "trees", "columns", lambda x: x + 99),
        ("default", "trees", "values", lambda x: x[1:]),
        ("default", "trees", "width", 10**9),
        ("default", "spline-basis", "columns", lambda x: x + 99),
        ("default", "components", "pca", None),
        ("default", "projection", "axes", lambda x: x * 1e300),
        ("default", "positive-density", "density", lambda x: x[1:]),
        ("default", "transforms", "feature_sets", {"dict": []}),
        ("default", "default-estimator", "settings", {"dict": [["extra_estimators", [1]]]}),
        ("compact", "compact-model", "_kind", "other"),
        ("multiclass", "index", "lists", lambda x: x + 1),
        ("multiclass", "multiclass-estimator", "_order", lambda x: x + 1),
        ("kernel-sparse", "expansion", "centers", lambda x: x + 10**6),
        ("kernel-sparse", "expansion", "centers", lambda x: -x),
        ("kernel-sparse", "schema", "width", 10**12),
        ("neural", "network", "sizes", [10**9, 10**9, 1]),
        ("neural", "category-column", "levels", {"tuple": ["a", "a"]}),
        ("neural", "neural-estimator", "_positive", 2),
        ("neural", "neural-estimator", "classes_", lambda x: x[:1]),
        ("neural", "neural-estimator", "settings", {"dict": [["predict", 1]]}),
    ],
    ids=lambda forgery: "-".join(forgery[1:3]),
)
def test_malformed_content_under_a_good_checksum(forged, forgery):
    refused(forged(*forgery))


@pytest.mark.parametrize(("depth", "allowed"), [(1000, True), (20_000, False)])
def test_a_tree_cannot_be_endlessly_deep(depth, allowed):
    nodes = np.arange(2 * depth + 1)
    inner = (nodes % 2 == 0) & (nodes < 2 * depth)
    children = np.where(inner[:, None], np.add.outer(nodes, [1, 2]), -1)
    chain = Tree(0 * nodes, 0.0 * nodes, children, np.ones((len(nodes), 1)))
    assert Trees.from_list([chain], 1).end_in_leaves() == allowed
