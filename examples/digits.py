"""Trains a 784-30-10 classifier on handwritten digits, with lazy tensors and gradients written by hand.

Needs `pip install 'tfgraph[examples]'`. The digits are the UCI set that scikit-learn ships, scaled up to 28 x 28.
"""

from dataclasses import dataclass

from sklearn.datasets import load_digits
from tqdm import trange

import tfgraph as tg

EPOCHS, BATCH, TRAINING = 30, 30, 1440


@dataclass
class Classifier(tg.Parameterized):
    w1: tg.Tensor = tg.parameter()
    b1: tg.Tensor = tg.parameter()
    w2: tg.Tensor = tg.parameter()
    b2: tg.Tensor = tg.parameter()

    def layers(self, images: tg.Tensor) -> tuple[tg.Tensor, tg.Tensor]:
        hidden = tg.sigmoid(images @ self.w1 + self.b1)
        return hidden, tg.sigmoid(hidden @ self.w2 + self.b2)

    def train(self, images: tg.Tensor, labels: tg.Tensor, rate: float) -> tg.Tensor:
        """Takes one step of gradient descent, and returns the loss before it."""
        hidden, prediction = self.layers(images)
        dz2 = prediction - labels
        dz1 = dz2 @ self.w2.T * hidden * (1 - hidden)
        gradients = Classifier(images.T @ dz1, dz1.sum(axis=0), hidden.T @ dz2, dz2.sum(axis=0))
        tg.update(self, gradients, lambda parameter, gradient: parameter - rate * gradient)
        return (dz2**2).mean()


def main() -> None:
    tg.random.seed(0)
    data = load_digits()
    order = tg.random.permutation(len(data.target))
    small = tg.tensor(data.images, "float32")[order, :, :, None] / 16
    images = tg.ops.ResizeBilinear(small, [28, 28], half_pixel_centers=True).reshape(-1, 784)
    digits = tg.tensor(data.target)[order]
    labels = tg.nn.one_hot(digits, 10)

    w1, w2 = tg.random.normal([784, 30], stddev=0.05), tg.random.normal([30, 10], stddev=0.2)
    model = Classifier(w1, tg.zeros([30]), w2, tg.zeros([10]))
    with tg.profile() as counts, trange(EPOCHS, desc="epochs") as progress:
        for epoch in progress:
            rate = 0.02 * 0.95**epoch
            batches = [slice(start, start + BATCH) for start in range(0, TRAINING, BATCH)]
            losses = [model.train(images[batch], labels[batch], rate).item() for batch in batches]
            progress.set_postfix(loss=f"{sum(losses) / len(losses):.4f}")

    correct = model.layers(images[TRAINING:])[1].argmax(axis=1) == digits[TRAINING:]
    print(f"{counts.launches} launches, {counts.compiles} compiles")
    print(f"held-out accuracy: {correct.astype('float32').mean():.1%} of {len(correct)} digits")


if __name__ == "__main__":
    main()
