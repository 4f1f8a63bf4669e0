"""The examples run, and learn."""

import runpy
from pathlib import Path

import pytest
import torch

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_plain_pytorch():
    found = runpy.run_path(str(EXAMPLES / "plain_pytorch.py"))
    assert found["accuracy"] > 0.92
    assert found["even"][found["selector"].rows].mean() > 0.9


@pytest.mark.filterwarnings("ignore:::lightning")  # its advice depends on the machine
def test_lightning(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    found = runpy.run_path(str(EXAMPLES / "lightning_module.py"), run_name="__main__")
    assert found["accuracy"] > 0.85
    found["trainer"].save_checkpoint("last.ckpt")
    loaded = found["EvenDigits"].load_from_checkpoint("last.ckpt", X=found["X"], y=found["y"])
    assert len(loaded.selector.rows) == 12 * 40
    assert torch.equal(loaded.selector.rows, found["model"].selector.rows)


def test_hugging_face(tmp_path):
    """On a tiny untrained BERT, so that nothing is downloaded."""
    from transformers import BertConfig, BertModel, BertTokenizer

    example = runpy.run_path(str(EXAMPLES / "hugging_face.py"))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words += sorted(set(" ".join(example["texts"]).split()))
    BertTokenizer({word: k for k, word in enumerate(words)}).save_pretrained(tmp_path)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)).save_pretrained(
        tmp_path
    )
    assert example["main"](tmp_path, learning_rate=3e-3) > 0.9
