"""Figures, each returned as PNG bytes. Matplotlib is imported only below this package."""
