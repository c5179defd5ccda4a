"""Fine-tunes the SavedModel in `digits_model/` with Optax, to read digits that are written too far to the right.

Needs `pip install 'tfgraph[examples]'`, and no TensorFlow.
"""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.datasets import load_digits

import tfgraph as tg

EPOCHS, BATCH, TRAINING = 10, 50, 1500
STATISTICS = ("weights/4/", "weights/5/")  # The moving mean and variance of the batch normalisation.


def main() -> None:
    digits = load_digits()
    images, labels = np.roll(digits.images, 1, axis=2).astype(np.float32), digits.target
    classify, everything = tg.load(Path(__file__).with_name("digits_model")).to_jax()
    params = {name: value for name, value in everything.items() if not name.startswith(STATISTICS)}
    optimizer = optax.adam(3e-3)

    @jax.jit
    def evaluate(params: Any, images: Any, labels: Any) -> tuple[Any, Any]:
        """The model gives only its guess and its confidence, which should be high just when the guess is right."""
        answer = classify(everything | params, {"image": images})
        is_right, confidence = answer["digit"].astype(labels.dtype) == labels, answer["confidence"]
        return -jnp.log(jnp.where(is_right, confidence, 1 - confidence) + 1e-6).mean(), is_right.mean()

    @jax.jit
    def train(params: Any, state: Any, images: Any, labels: Any) -> tuple[Any, Any]:
        gradients, _ = jax.grad(evaluate, has_aux=True)(params, images, labels)
        updates, state = optimizer.update(gradients, state)
        return optax.apply_updates(params, updates), state

    state = optimizer.init(params)
    for epoch in range(EPOCHS + 1):
        for start in range(0, TRAINING if epoch else 0, BATCH):
            params, state = train(params, state, images[start : start + BATCH], labels[start : start + BATCH])
        loss, accuracy = evaluate(params, images[TRAINING:], labels[TRAINING:])
        print(f"after {epoch:2} epochs: held-out loss {loss:.3f}, accuracy {accuracy:.1%}")


if __name__ == "__main__":
    main()
