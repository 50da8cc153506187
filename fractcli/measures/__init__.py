"""Fractal measures: pure functions of binary images and grey surfaces."""
