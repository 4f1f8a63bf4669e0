"""aaPU in a plain training loop: find the even digits, of which a fifth are known.

python examples/plain_pytorch.py
"""

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, TensorDataset

from halfknown import hide_labels
from halfknown.torch import PositiveSelector, PUBatchSampler, PULoss

torch.manual_seed(0)
pixels, digits = load_digits(return_X_y=True)
X, even = torch.tensor(pixels / 16).float().reshape(-1, 1, 8, 8), digits % 2 == 0
y = torch.tensor(hide_labels(even, keep=0.2, random_state=0))  # 1: known to be even

model = nn.Sequential(
    nn.Conv2d(1, 16, 3),
    nn.BatchNorm2d(16),
    nn.ReLU(),
    nn.Flatten(),
    nn.Linear(576, 64),
    nn.ReLU(),
    nn.Linear(64, 1),
)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3, weight_decay=0.003)
averaged = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.9), use_buffers=True).eval()

criterion = PULoss(prior=0.5, method="aapu")
selector = PositiveSelector(y, prior=0.5, n_select=100, afresh=True)
sampler = PUBatchSampler(y, batch_size=64, selector=selector)
loader = DataLoader(TensorDataset(X, y, torch.arange(len(y))), batch_sampler=sampler)

for epoch in range(40):
    for images, labels, rows in loader:
        noisy = images + 0.2 * torch.randn_like(images)
        # S is full from epoch 16. Once it has settled, it counts as known.
        loss = criterion(model(noisy), labels, selector(rows), as_known=epoch >= 24)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        averaged.update_parameters(model)
    with torch.no_grad():
        scores = averaged(X)[:, 0]
    if epoch >= 8:  # until then S is empty, and this is nnPU
        selector.update(scores)

accuracy = ((scores > 0).numpy() == even)[y == 0].mean()
print(f"Accuracy on the unlabeled digits: {accuracy:.1%}")
print(f"S holds {len(selector.rows)} digits, of which {even[selector.rows].mean():.1%} are even")
