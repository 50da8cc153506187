dataset: umd
descriptors: [bc, l]
classifier: lda
