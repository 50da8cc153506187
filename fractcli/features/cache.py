"""The feature cache: a folder for each descriptor's settings, with one .npz file for each finished batch.

Files are written once, under new names, and never changed. So runs can share a cache without locks.
"""

import hashlib
import json
import re
import uuid
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..files import PARTIAL_SUFFIX, atomic

# Raise it when the layout changes, or when decoding or the keys do.
FORMAT_VERSION = 1
_FOLDER = re.compile(r"\w+-v\d+-[0-9a-f]{20}")
_FILE = re.compile(rf"[0-9a-f]{{32}}\.npz|\.[0-9a-f]{{32}}{re.escape(PARTIAL_SUFFIX)}")


class Rows(NamedTuple):
    """What is known of a batch of images, a row each."""

    keys: np.ndarray  # (n, 32) uint8: digests of the files' content
    pixels: np.ndarray  # (n, 32) uint8: digests of the decoded pixels
    shapes: np.ndarray  # (n, 2)
    features: np.ndarray


class FeatureCache:
    def __init__(self, root: Path, identity: Mapping[str, Any]) -> None:
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:20]
        self.folder = root / f"{identity['class']}-v{FORMAT_VERSION}-{digest}"

    def read(self, wanted: Mapping[bytes, Any]) -> Iterator[Rows]:
        """The batches that hold any of these keys. A damaged file is dropped, so its rows are redone."""
        for path in (path for path in self.folder.glob("*.npz") if _FILE.fullmatch(path.name)):
            try:
                with path.open("rb") as file, np.load(file) as stored:
                    keys = stored["keys"]
                    if any(key.tobytes() in wanted for key in keys):
                        yield Rows(keys, *(stored[name] for name in Rows._fields[1:]))
            except (
                OSError,
                ValueError,
                KeyError,
                EOFError,
                NotImplementedError,
                RuntimeError,
                zipfile.BadZipFile,
            ):
                with suppress(OSError):
                    path.unlink()

    def write(self, rows: Rows) -> None:
        with atomic(self.folder / f"{uuid.uuid4().hex}.npz") as file:
            np.savez(file, **rows._asdict())


def own_files(root: Path) -> dict[Path, Sequence[Path]]:
    """The files below `root` that this cache wrote, by folder. Links are not followed."""
    folders = [
        path for path in sorted(root.glob("*")) if _FOLDER.fullmatch(path.name) and not path.is_symlink()
    ]
    return {folder: [path for path in folder.glob("*") if _FILE.fullmatch(path.name)] for folder in folders}


def clear(root: Path) -> int:
    """Remove those files, and return their number."""
    files = own_files(root)
    for folder, paths in files.items():
        for path in paths:
            path.unlink(missing_ok=True)
        with suppress(OSError):  # somebody else's file is still in it
            folder.rmdir()
    return sum(map(len, files.values()))
