"""Fractal texture descriptors, and an experiment runner that evaluates them."""

import lazy_loader

# The names in __init__.pyi load on first use, so that `fractcli --help` need not import NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.4.0"
