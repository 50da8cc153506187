dataset: 1200tex
descriptors: [bc, l]
classifier: lda
