"""aaPU in a plain training loop: find the even digits, of which a fifth are known.

python examples/plain_pytorch.py
"""

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from halfknown import hide_labels
from halfknown.torch import PositiveSelector, PUBatchSampler, PULoss

torch.manual_seed(0)
pixels, digits = load_digits(return_X_y=True)
X, even = torch.tensor(pixels / 16).float().reshape(-1, 1, 8, 8), digits % 2 == 0
y = torch.tensor(hide_labels(even, keep=0.2, random_state=0))  # 1: known to be even

model = nn.Sequential(
    nn.Conv2d(1, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(576, 1)
)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3, weight_decay=0.01)

criterion = PULoss(prior=0.5, method="aapu")
selector = PositiveSelector(y, prior=0.5, n_select=40)
sampler = PUBatchSampler(y, batch_size=256, selector=selector)
loader = DataLoader(TensorDataset(X, y, torch.arange(len(y))), batch_sampler=sampler)

for epoch in range(20):
    model.train()
    for images, labels, rows in loader:
        loss = criterion(model(images), labels, selector(rows))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    model.eval()
    with torch.no_grad():
        scores = model(X)[:, 0]
    if epoch >= 8:  # until then S is empty, and this is nnPU
        selector.update(scores)

accuracy = ((scores > 0).numpy() == even)[y == 0].mean()
print(f"Accuracy on the unlabeled digits: {accuracy:.1%}")
print(f"S holds {len(selector.rows)} digits, of which {even[selector.rows].mean():.1%} are even")
