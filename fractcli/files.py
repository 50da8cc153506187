"""Writing files whole or not at all, and walking folders in a fixed order."""

import os
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

PARTIAL_SUFFIX = ".part"
_SYSTEM_NAMES = {
    "thumbs.db",
    "desktop.ini",
    "__macosx",
    "@eadir",
    "$recycle.bin",
    "system volume information",
}


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as file:
        file.write(content)


def walk(root: Path, hidden: list[Path] | None = None, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files below `root`, sorted by name. Hidden and system entries go to `hidden` instead."""
    real = root.resolve()
    if real in above:  # a link back into its own parents
        return
    for entry in sorted(os.scandir(root), key=lambda entry: text_of(entry.name)):
        if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_NAMES:
            if hidden is not None:
                hidden.append(root / entry.name)
        elif entry.is_dir():
            yield from walk(root / entry.name, hidden, (*above, real))
        else:
            yield root / entry.name


def text_of(name: str) -> str:
    """A file name as valid text, with accents composed alike on every system."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def name_below(root: Path, path: Path) -> str:
    return text_of("/".join(path.parts[len(root.parts) :]))
