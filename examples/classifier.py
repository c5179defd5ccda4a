"""Trains a small classifier. The whole loop, written as ordinary Python, becomes one device program."""

import numpy as np

import tfgraph as tg


class Classifier:
    def __init__(self):
        self.w1, self.b1 = tg.random.normal([784, 30], stddev=0.05), tg.zeros([1, 30])
        self.w2, self.b2 = tg.random.normal([30, 10], stddev=0.05), tg.zeros([1, 10])

    @tg.function
    def train(self, images, labels, rate, epochs):
        for _ in range(epochs):
            hidden = tg.sigmoid(images @ self.w1 + self.b1)
            dz2 = tg.sigmoid(hidden @ self.w2 + self.b2) - labels
            dz1 = dz2 @ self.w2.T * hidden * (1 - hidden)
            self.w1 -= images.T @ dz1 * rate
            self.b1 -= dz1.sum(axis=0) * rate
            self.w2 -= hidden.T @ dz2 * rate
            self.b2 -= dz2.sum(axis=0) * rate
            loss = (dz2**2).mean().item()
        return loss


@tg.host
def median(x):
    return np.median(x)


@tg.function
def centred(images):
    pixels = tg.sigmoid(images)
    return pixels - median(pixels)  # The pixels go to the host, and their median comes back.


def main():
    tg.random.seed(0)
    images, labels, classifier = tg.random.normal([10, 784]), tg.eye(10), Classifier()
    print(f"loss after 1 epoch: {classifier.train(images, labels, 0.1, 1):.4f}")
    with tg.profile() as profile:
        print(f"loss after 100 more: {classifier.train(images, labels, 0.3, 100):.6f}")
    print(f"{profile.launches} launch, {profile.transfers} transfers, {profile.compiles} compiles")
    print("\nA round trip through the host is reported before anything runs:", flush=True)
    for transfer in centred.extract(images).transfers:
        print(f"line {transfer.line}: {transfer.direction}")


if __name__ == "__main__":
    main()
