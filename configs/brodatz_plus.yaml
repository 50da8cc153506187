dataset: brodatz
descriptors: [plus]
classifier: kernel
fixed_orientation: true  # windows of one plate
