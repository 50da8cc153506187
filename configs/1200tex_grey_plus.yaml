dataset: 1200tex
descriptors: [plus]
classifier: kernel
fixed_orientation: true  # each leaf was aligned with the vertical
