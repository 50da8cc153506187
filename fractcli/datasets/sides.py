"""The words by which folders and listings name the sides of a given split."""

from collections.abc import Iterable

SIDES = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
}


def tested_sides(words: Iterable[str], notes: list[str]) -> dict[str, bool]:
    """Whether each word stands for the test part. Validation images are tested only if nothing else is."""
    sides = {word: SIDES[word.lower()] for word in words}
    tested = "test" if "test" in sides.values() else "validation"
    if "validation" in sides.values():
        notes.append(f"the validation images are {'trained on' if tested == 'test' else 'the test part'}")
    return {word: side == tested for word, side in sides.items()}
