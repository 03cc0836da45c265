"""Trains the classifier that chooses how to say English homographs. See docs/reading.md.

python experiments/homographs.py train train.tsv sentences.txt --out MODEL
"""

from collections.abc import Sequence

from jaxtts.cli import runner
from jaxtts.cli.arguments import as_path
from jaxtts.io.outputs import claim_folder
from jaxtts.io.textfile import read_lines
from jaxtts.text.homographs.classifier import Classifier, load_classifier
from jaxtts.text.homographs.train import (
    EVERYDAY,
    Example,
    espeak_reading,
    read_labelled,
    read_marked,
    train_classifier,
)


def train(labelled: str, *texts: str, out: str, encoding: str = "auto") -> None:
    """Trains on nine tenths of the labelled sentences, and scores on the other.

    Args:
        labelled: The training tables of WikipediaHomographData, joined under one header.
        texts: Files of plain English, with a sentence on each line. Dialogue helps most.
        out: The folder to make. To use it, copy its files over jaxtts/shipped/homographs.
        encoding: That of a text file which is not Unicode, such as cp1252.
    """
    examples = read_labelled(as_path(labelled), encoding)
    plain = [line for text in texts for _, line in read_lines(as_path(text), encoding)]
    claim_folder(folder := as_path(out), "homographs", list(map(as_path, [labelled, *texts])))
    training = [example for example in examples if example.tenth] + read_marked(EVERYDAY)
    train_classifier(training, plain).save(folder)
    if held_out := [example for example in examples if not example.tenth]:
        report(load_classifier(folder), held_out)


def report(classifier: Classifier, examples: Sequence[Example]) -> None:
    ours = espeaks = 0
    for example in examples:
        if context := example.context():
            ours += classifier(context).name == example.reading
            espeaks += espeak_reading(context).name == example.reading
    count = len(examples)
    print(f"Right in {count} held-out sentences: {ours / count:.1%}")
    print(f"espeak-ng alone: {espeaks / count:.1%}")


if __name__ == "__main__":
    runner.run([train], "homographs.py")
