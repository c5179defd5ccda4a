"""Trains the small SavedModel in `digits_model/` that `make run` runs. Needs TensorFlow and scikit-learn.

The data are the 8x8 handwritten digits of E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0), as
scikit-learn ships them. `digit.json` is one image that training did not see.
"""

import json
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits

HERE = Path(__file__).parent
TRAINING = 1500


def main() -> None:
    keras.utils.set_random_seed(0)
    digits = load_digits()
    images, labels = digits.images[..., None].astype(np.float32), digits.target
    model = keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            keras.layers.Conv2D(16, 3, padding="same"),
            keras.layers.BatchNormalization(momentum=0.9),
            keras.layers.ReLU(),
            keras.layers.MaxPooling2D(),
            keras.layers.Flatten(),
            keras.layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(images[:TRAINING], labels[:TRAINING], epochs=20, verbose=0)
    print(f"held-out accuracy: {model.evaluate(images[TRAINING:], labels[TRAINING:], verbose=0)[1]:.1%}")

    @tf.function(input_signature=[tf.TensorSpec([None, 8, 8], name="image")])
    def classify(image: tf.Tensor) -> dict[str, tf.Tensor]:
        probabilities = model(image[..., None], training=False)
        return {"digit": tf.argmax(probabilities, 1), "confidence": tf.reduce_max(probabilities, 1)}

    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    tf.saved_model.save(module, HERE / "digits_model", signatures=classify)
    (HERE / "digit.json").write_text(json.dumps([digits.images[-2].astype(int).tolist()]) + "\n")
    print(f"digit.json shows a {labels[-2]}")


if __name__ == "__main__":
    main()
