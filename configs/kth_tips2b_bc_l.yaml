dataset: kth_tips2b
descriptors: [bc, l]
classifier: lda
