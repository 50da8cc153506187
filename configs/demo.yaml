# Windows of photographs that ship with scikit-image: nothing to download.
dataset: demo
descriptors: [bc, l]
classifier: lda
