import json
import os
import shutil
from concurrent.futures import BrokenExecutor

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.core.progress import reporting_to
from halfknown.tables.embeddings import worker
from halfknown.tables.embeddings.pretrained import Embedding, Pretrained
from halfknown.tables.embeddings.vectors import embed, embed_texts

pytestmark = pytest.mark.usefixtures("embedding_here")
TEXTS = ["cat", "the bank and the loan", "dog and vet"]
PIXELS = np.random.default_rng(0).integers(0, 256, (3, 16, 16, 3), dtype=np.uint8)


@pytest.fixture
def own(tiny, tmp_path):
    """A copy of the text model, to change."""
    return shutil.copytree(tiny / "text", tmp_path / "own")


@pytest.fixture
def encoded(monkeypatch):
    """Whatever reaches the model."""
    items, encode = [], worker.encode
    monkeypatch.setattr(worker, "encode", lambda *task: items.extend(task[-1]) or encode(*task))
    return items


def images_by(folder):
    keys, model = [image.tobytes() for image in PIXELS], Pretrained.find(str(folder))
    return embed(keys, lambda row: Image.fromarray(PIXELS[row]), model, "image")


def texts_by(folder, texts=TEXTS):
    return embed_texts(texts, Pretrained.find(str(folder)))


def unit(vector):
    return (vector / vector.norm()).detach().numpy()


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("setting", "pool"),
    [
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, lambda s: s.mean(0)),
        ({"pooling_mode_cls_token": True}, lambda states: states[0]),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.max(0).values),
        ({"pooling_mode": "weightedmean"}, lambda s: torch.arange(1.0, len(s) + 1) @ s),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True},
            lambda states: torch.cat([states[0], states.mean(0)]),
        ),
        (
            {"pooling_mode": ["mean_sqrt_len_tokens", "cls"], "include_prompt": True},
            lambda states: torch.cat([states.sum(0) / len(states) ** 0.5, states[0]]),
        ),
    ],
)
def test_texts_in_a_padded_batch_equal_each_text_alone(own, setting, pool):
    (own / "1_Pooling").mkdir()
    (own / "1_Pooling/config.json").write_text(json.dumps(setting))
    network = transformers.BertModel.from_pretrained(own)
    tokenizer = transformers.BertTokenizer.from_pretrained(own)
    alone = [unit(pool(network(**tokenizer(t, return_tensors="pt"))[0][0])) for t in TEXTS]
    np.testing.assert_allclose(texts_by(own), alone, atol=1e-5)


def test_a_long_text_is_read_as_far_as_the_model_was_trained_to(own):
    texts = ["cat " * 14, "cat " * 14 + "bank " * 10_000, "cat cat dog"]
    full, longer, short = texts_by(own, texts)
    np.testing.assert_allclose(longer, full, atol=1e-6)
    assert not np.allclose(short, full, atol=1e-3)
    (own / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    assert np.ptp(texts_by(own, texts), axis=0).max() < 1e-6


def test_a_classifier_without_pooler_gives_its_class_token(tiny):
    network = transformers.ViTForImageClassification.from_pretrained(tiny / "image").vit
    states = network(torch.tensor(PIXELS).permute(0, 3, 1, 2) / 127.5 - 1)[0]
    expected = [unit(tokens[0]) for tokens in states]
    np.testing.assert_allclose(images_by(tiny / "image"), expected, atol=1e-5)


def test_each_text_is_embedded_once_for_each_model(own, encoded):
    many = [f"cat {'dog ' * n}" for n in range(70)]
    first = texts_by(own, [*many, None, many[0]])
    assert np.isnan(first[70]).all()
    np.testing.assert_array_equal(first[71], first[0])
    steps = []
    with reporting_to(lambda _, done, total: steps.append((done, total))):
        np.testing.assert_array_equal(texts_by(own, ["bank", *many])[1:], first[:70])
    assert sorted(encoded) == sorted([*many, "bank"])
    assert steps == [(70, 71), (71, 71)]
    change_config(own, layer_norm_eps=0.5)
    assert not np.allclose(texts_by(own, many[:1]), first[:1], atol=1e-3)


def test_a_damaged_cache_costs_only_time(own, tmp_path):
    before = texts_by(own)
    [cache] = (tmp_path / "cache").iterdir()
    cache.write_bytes(b"not a database" * 100)
    with pytest.warns(HalfknownWarning, match=r"cannot be used \(file is not a database\)"):
        np.testing.assert_array_equal(texts_by(own), before)


def test_a_worker_that_dies_gets_a_message(own, monkeypatch):
    def die(*_):
        raise BrokenExecutor

    monkeypatch.setattr(worker, "encode", die)
    with pytest.raises(InputError, match="lack of memory"):
        texts_by(own)


def test_a_model_for_the_other_medium_is_refused(tiny):
    with pytest.raises(InputError, match=r"cannot embed texts \(a vit model takes no input_ids\)"):
        texts_by(tiny / "image")
    with pytest.raises(InputError, match="cannot embed images"):
        images_by(tiny / "text")


def test_missing_weights_are_not_made_up(own):
    weights = load_file(own / "model.safetensors")
    kept = {name: values.clone() for name, values in weights.items() if "query" not in name}
    save_file(kept, own / "model.safetensors")
    with pytest.raises(InputError, match=r"weights lack .*query"):
        texts_by(own)


def test_a_missing_tokenizer_is_not_made_up(own):
    for path in own.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match="no tokenizer"):
        texts_by(own)


def test_code_that_comes_with_a_model_is_not_run(own, tmp_path):
    (own / "custom.py").write_text(f"open({os.fspath(tmp_path / 'ran')!r}, 'w')")
    change_config(own, model_type="custom", auto_map={"AutoConfig": "custom.Config"})
    with pytest.raises(InputError, match="custom code"):
        texts_by(own)
    assert not (tmp_path / "ran").exists()


def test_pickled_weights_are_never_read(own, tiny):
    (own / "adapter_model.bin").write_bytes(b"would fail to unpickle")
    change_config(own, transformers_weights="adapter_model.bin")
    np.testing.assert_array_equal(texts_by(own), texts_by(tiny / "text"))
    (own / "model.safetensors").rename(own / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        texts_by(own)


def add_layer(folder, path, settings):
    (folder / path).mkdir()
    (folder / path / "config.json").write_text(json.dumps(settings))


@pytest.mark.parametrize("setting", [{"pooling_mode": "median"}, {"pooling_mode_median": True}])
def test_an_unknown_pooling_is_refused(own, setting):
    add_layer(own, "1_Pooling", setting)
    with pytest.raises(InputError, match=r"unknown pooling.*median"):
        texts_by(own)


def test_a_layer_that_would_be_left_out_is_refused(own):
    def listing(*layers):
        kinds = [("Transformer", ""), *((path[2:], path) for path in layers)]
        modules = [{"type": f"sentence_transformers.models.{k}", "path": p} for k, p in kinds]
        (own / "modules.json").write_text(json.dumps(modules))

    listing("1_Pooling", "2_Normalize")
    with pytest.raises(InputError, match=r"lacks 1_Pooling/config\.json"):
        texts_by(own)
    add_layer(own, "1_Pooling", {})
    assert texts_by(own).shape == (3, 8)
    listing("1_Pooling", "2_Dense")
    with pytest.raises(InputError, match="has a Dense layer"):
        texts_by(own)


def test_a_model_that_asks_for_lowercase_gets_it(own):
    vocabulary = transformers.BertTokenizer.from_pretrained(own).get_vocab()
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(own)
    assert not np.allclose(*texts_by(own, ["CAT", "cat"]), atol=1e-3)
    (own / "sentence_bert_config.json").write_text('{"do_lower_case": true}')
    np.testing.assert_allclose(*texts_by(own, ["CAT", "cat"]), atol=1e-6)


def test_a_model_that_was_trained_on_the_mean_goes_on_getting_it(own, tiny):
    add_layer(own, "1_Pooling", {"pooling_mode": "max"})
    by_max, record = texts_by(own), Embedding.from_model("text", Pretrained.find(str(own)), 8)
    now = Embedding.from_json(record.to_json()).pretrained(None)
    np.testing.assert_array_equal(embed_texts(TEXTS, now), by_max)
    add_layer(own, "2_Dense", {})
    released = {key: value for key, value in record.to_json().items() if key != "recipe"}
    then = embed_texts(TEXTS, Embedding.from_json(released).pretrained(None))
    np.testing.assert_allclose(then, texts_by(tiny / "text"), atol=1e-6)
    assert not np.allclose(then, by_max, atol=1e-2)
