"""Fine-tune a Hugging Face model to find the complaints, of which a third are known.

python examples/hugging_face.py [MODEL]   # a name on the hub, or a folder
"""

import sys
from itertools import product

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from halfknown import NeuralPUClassifier, hide_labels

THINGS = ["lamp", "kettle", "chair", "radio", "phone", "desk", "clock", "camera", "fan", "bag"]
BAD = ["arrived broken", "stopped working", "never came", "was damaged", "fell apart"]
GOOD = ["works well", "came early", "looks lovely", "is perfect", "was a bargain"]
texts = [f"{w} {thing} {news}" for w, thing, news in product(["the", "my"], THINGS, BAD + GOOD)]
complaint = np.array([text.endswith(tuple(BAD)) for text in texts])


def main(name="sentence-transformers/all-MiniLM-L6-v2", learning_rate=1e-4):
    torch.manual_seed(0)
    module = AutoModelForSequenceClassification.from_pretrained(name, num_labels=1)
    X = AutoTokenizer.from_pretrained(name)(texts, padding=True, return_tensors="pt")
    y = hide_labels(complaint, keep=1 / 3, random_state=0)

    model = NeuralPUClassifier(
        prior=0.5,
        method="nnpu",
        module=module,
        alpha=0,  # a penalty would pull the pretrained weights towards zero
        learning_rate=learning_rate,
        batch_size=32,
        max_epochs=10,
        random_state=0,
    ).fit(X, y)
    return (model.predict(X) == complaint)[y == 0].mean()


if __name__ == "__main__":
    print(f"Accuracy on the unlabeled texts: {main(*sys.argv[1:2]):.1%}")
