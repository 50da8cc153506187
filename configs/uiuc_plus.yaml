dataset: uiuc
descriptors: [plus]
classifier: kernel
zoom_varies: true  # uncontrolled viewpoints
