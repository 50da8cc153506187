"""The commands as short scripts on OpenCV and scikit-learn: COMMAND PATH [DESCRIPTOR [CLASSIFIER]]."""

import sys
from pathlib import Path

import cv2
import joblib
import numpy as np
import plain


def describe(path, descriptor):
    return plain.DESCRIPTORS[descriptor](cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def measure(grey):
    """Box, variogram and spectrum of a surface. The product's cube measures have no counterpart here."""
    sides = np.unique(np.rint(np.geomspace(2, np.clip(min(grey.shape) / 16, 6, 64), 8))).astype(int)
    ranges = [
        cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((s + 1, s + 1), np.uint8))[::s, ::s].mean()
        for s in sides
    ]
    steps = [
        cv2.absdiff(grey[s:], grey[:-s]).mean() + cv2.absdiff(grey[:, s:], grey[:, :-s]).mean() for s in sides
    ]
    spectrum = plain.spectrum(cv2.integral(grey, sdepth=cv2.CV_64F), sides, np.array(plain.ORDERS))
    return plain.log_line(sides, ranges), plain.log_line(sides, steps), spectrum


def main(command, path, descriptor="plus", classifier="kernel"):
    if command == "measure":
        return measure(cv2.imread(path, cv2.IMREAD_GRAYSCALE))
    files = sorted(Path(path).glob("*/*.png"))
    X = np.array(joblib.Parallel(-1)(joblib.delayed(describe)(file, descriptor) for file in files))
    if command == "extract":
        return X
    import plain_models
    from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

    y = np.unique([file.parent.name for file in files], return_inverse=True)[1]
    model = plain_models.classifier(classifier, len(X) // 2)
    if command == "evaluate":
        return cross_val_score(model, X, y, cv=StratifiedShuffleSplit(10, test_size=0.5), n_jobs=-1)
    if command == "train":
        return joblib.dump(model.fit(X, y), "plain.model")
    return joblib.load("plain.model").predict(X)


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
