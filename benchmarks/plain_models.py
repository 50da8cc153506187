"""Each classifier, with its inner search, as a user would write it with scikit-learn."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC


class WithinClassScaler(TransformerMixin, BaseEstimator):
    def __init__(self, shrinkage=None):
        self.shrinkage = shrinkage

    def fit(self, X, y):
        offsets = X - np.array([X[y == label].mean(axis=0) for label in range(y.max() + 1)])[y]
        self.centre_, self.scale_ = X.mean(axis=0), offsets.std(axis=0) + 1e-6
        if self.shrinkage:
            covariance = np.cov((offsets / self.scale_).T) + self.shrinkage * np.eye(X.shape[1])
            self.whitening_ = np.linalg.inv(np.linalg.cholesky(covariance)).T
        return self

    def transform(self, X):
        scaled = (X - self.centre_) / self.scale_
        return scaled @ self.whitening_ if self.shrinkage else scaled


class KernelVote(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.regression_ = KernelRidge(0.01, kernel="rbf", gamma=0.5).fit(X, np.eye(y.max() + 1)[y])
        return self

    def predict(self, X):
        return self.regression_.predict(X).argmax(axis=1)


def classifier(name, rows=500):
    if name == "lda":
        shrinkages = [ridge / (1 + ridge) for ridge in (1e-4, 1e-3, 1e-2, 0.1, 1, 10)]
        steps = make_pipeline(WithinClassScaler(), LinearDiscriminantAnalysis("lsqr"))
        return GridSearchCV(steps, {"lineardiscriminantanalysis__shrinkage": shrinkages})
    if name == "svm":
        steps = make_pipeline(StandardScaler(), PCA(whiten=True), Normalizer(), LinearSVC(dual=False))
        return GridSearchCV(steps, {"pca__n_components": [n for n in (20, 40, 80, 150) if n < rows * 0.8]})
    if name == "knn":
        return KNeighborsClassifier(1)
    return make_pipeline(WithinClassScaler(5), Normalizer(), KernelVote())
