dataset: uiuc
descriptors: [bc, l]
classifier: lda
