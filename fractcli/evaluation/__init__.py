"""Configs, protocols, classifiers, and the results and models that they give."""
