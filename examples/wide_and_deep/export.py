"""Trains a wide-and-deep model on a click log in Criteo's format, and saves it as a SavedModel.

The model takes each column as the strings that the log holds, with "" for a missing value.
"""

import argparse
import csv
from pathlib import Path
from typing import Any

import tensorflow as tf

COUNTS = [f"I{n}" for n in range(1, 14)]
CATEGORIES = [f"C{n}" for n in range(1, 27)]
CROSSES = [("C1", "C2"), ("C5", "C8"), ("C14", "C17", "I3"), ("I2", "I5")]
BOUNDARIES = [0.5, 1.0, 2.0, 4.0, 8.0]
HASH_BUCKETS, CROSS_BUCKETS, WIDTH, HIDDEN = 1000, 10_000, 8, 32


class WideAndDeep(tf.Module):  # type: ignore[misc]
    def __init__(self, vocabulary: list[str]) -> None:
        """The vocabulary is that of C1. The other categories are hashed."""
        ids = tf.range(len(vocabulary), dtype=tf.int64)
        words = tf.lookup.KeyValueTensorInitializer(vocabulary, ids)
        self.vocabulary = tf.lookup.StaticVocabularyTable(words, num_oov_buckets=10)
        rows = dict.fromkeys(CATEGORIES, HASH_BUCKETS) | {"C1": len(vocabulary) + 10}
        self.embeddings = {name: weights(rows[name], WIDTH) for name in CATEGORIES}
        self.wide = [weights(CROSS_BUCKETS, 1) for _ in CROSSES]
        self.hidden = weights(len(COUNTS) + WIDTH * len(CATEGORIES), HIDDEN), weights(HIDDEN)
        self.last = weights(HIDDEN, 1), weights(1)

    def logits(self, columns: dict[str, Any]) -> Any:
        deep, features = [], {}
        for name in COUNTS:
            count = tf.strings.to_number(tf.where(columns[name] == "", "0", columns[name]))
            deep.append(tf.math.log1p(tf.maximum(count, 0))[:, None])
            buckets = tf.raw_ops.Bucketize(input=deep[-1], boundaries=BOUNDARIES)
            features[name] = tf.cast(buckets, tf.int64)
        for name in CATEGORIES:
            features[name] = present = tf.sparse.from_dense(columns[name][:, None])
            if name == "C1":
                ids = self.vocabulary.lookup(present)
            else:
                hashes = tf.strings.to_hash_bucket_fast(present.values, HASH_BUCKETS)
                ids = present.with_values(hashes)
            deep.append(tf.nn.safe_embedding_lookup_sparse(self.embeddings[name], ids))

        hidden = tf.nn.relu(tf.concat(deep, axis=1) @ self.hidden[0] + self.hidden[1])
        logits = hidden @ self.last[0] + self.last[1]
        for table, names in zip(self.wide, CROSSES, strict=True):
            ids = tf.sparse.cross_hashed([features[name] for name in names], CROSS_BUCKETS)
            logits += tf.nn.safe_embedding_lookup_sparse(table, ids, combiner="sum")
        return logits[:, 0]


def weights(*shape: int) -> Any:
    return tf.Variable(tf.random.normal(shape, stddev=0.1))


def read_log(path: str) -> list[dict[str, str]]:
    with Path(path).open(newline="", encoding="utf-8-sig") as log:
        reader = csv.reader(log, strict=True)
        try:
            header = next(filter(None, reader), [])
            if missing := [name for name in ["label", *COUNTS, *CATEGORIES] if name not in header]:
                raise csv.Error(f"the header has no column {missing[0]}")
            rows = []
            for row in filter(None, reader):
                if len(row) != len(header):
                    raise csv.Error(f"it has {len(row)} fields, and the header {len(header)}")
                rows.append(dict(zip(header, row, strict=True)))
            return rows
        except csv.Error as error:
            raise SystemExit(f"{path}: line {reader.line_num}: {error}") from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="CSV: label, I1..I13, C1..C26")
    parser.add_argument("saved_model_dir")
    parser.add_argument("--steps", type=int, default=20, help="of gradient descent")
    arguments = parser.parse_args()

    rows = read_log(arguments.log)
    columns = {name: tf.constant([row[name] for row in rows]) for name in COUNTS + CATEGORIES}
    labels = tf.constant([float(row["label"]) for row in rows])
    tf.random.set_seed(0)
    model = WideAndDeep(sorted({row["C1"] for row in rows}))

    for _ in range(arguments.steps):
        with tf.GradientTape() as tape:
            logits = model.logits(columns)
            loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))
        for variable, slope in zip(
            model.variables, tape.gradient(loss, model.variables), strict=True
        ):
            variable.assign_sub(0.1 * tf.convert_to_tensor(slope))

    specs = {name: tf.TensorSpec([None], tf.string, name) for name in columns}
    score = tf.function(lambda batch: {"score": tf.sigmoid(model.logits(batch))}, autograph=False)
    tf.saved_model.save(model, arguments.saved_model_dir, score.get_concrete_function(specs))


if __name__ == "__main__":
    main()
