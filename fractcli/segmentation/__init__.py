"""Labelling each pixel by the texture round it (docs/guides/segment.md)."""
