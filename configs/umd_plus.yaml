dataset: umd
descriptors: [plus]
classifier: kernel
zoom_varies: true  # uncontrolled viewpoints
