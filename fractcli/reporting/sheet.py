"""A table and a figure, before either has a file format."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Sheet:
    name: str  # the stem of its files
    title: str
    header: list[str]
    blocks: list[list[list[str]]]  # groups of rows, with a rule between groups
    records: list[dict[str, Any]]  # the same content, one row an observation, for CSV
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1  # set flush left; the others hold numbers


@dataclass(frozen=True)
class Plate:
    name: str
    caption: str
    png: bytes


def accuracy_text(mean: float, std: float | None) -> str:
    return f"{mean:.1f}" if std is None else f"{mean:.1f}±{std:.1f}"
