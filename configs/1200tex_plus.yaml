dataset: 1200tex
descriptors: [plus]
classifier: kernel
color: true              # fresh leaves on one scanner
fixed_orientation: true  # each leaf was aligned with the vertical
