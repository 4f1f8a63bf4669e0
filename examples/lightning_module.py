"""aaPU under Lightning, on one device or several.

python examples/lightning_module.py
"""

import lightning
import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from halfknown import hide_labels
from halfknown.torch import PositiveSelector, PUBatchSampler, PULoss


class EvenDigits(lightning.LightningModule):
    def __init__(self, X, y):
        super().__init__()
        self.X, self.y = X, y
        self.network = nn.Sequential(nn.Linear(64, 100), nn.ReLU(), nn.Linear(100, 1))
        self.criterion = PULoss(prior=0.5, method="aapu")
        self.selector = PositiveSelector(y, prior=0.5, n_select=40)  # S goes into checkpoints

    def train_dataloader(self):
        sampler = PUBatchSampler(self.y, batch_size=128, selector=self.selector)
        sampler.set_epoch(self.current_epoch)
        rows = torch.arange(len(self.y))
        return DataLoader(TensorDataset(self.X, self.y, rows), batch_sampler=sampler)

    def training_step(self, batch):
        X, labels, rows = batch
        loss = self.criterion(self.network(X), labels, self.selector(rows))
        self.log("negative_risk", self.criterion.negative_risk)
        return loss

    @torch.no_grad()
    def on_train_epoch_end(self):
        if self.current_epoch >= 8:
            rows = torch.arange(self.global_rank, len(self.y), self.trainer.world_size)
            self.selector.update(self.network.eval()(self.X[rows].to(self.device)), rows)
            self.network.train()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=5e-3, weight_decay=0.003)


if __name__ == "__main__":
    lightning.seed_everything(0)
    pixels, digits = load_digits(return_X_y=True)
    X, even = torch.tensor(pixels / 16).float(), digits % 2 == 0
    y = torch.tensor(hide_labels(even, keep=0.2, random_state=0))

    model = EvenDigits(X, y)
    # The sampler shares out the rows among processes itself.
    trainer = lightning.Trainer(max_epochs=20, use_distributed_sampler=False)
    trainer.fit(model)

    accuracy = ((model.network.cpu()(X)[:, 0] > 0).numpy() == even)[y == 0].mean()
    trainer.print(f"Accuracy on the unlabeled digits: {accuracy:.1%}")
