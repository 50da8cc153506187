"""Measuring shapes, surfaces and volumes (docs/guides/measure.md)."""
