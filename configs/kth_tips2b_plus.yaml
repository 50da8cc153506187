dataset: kth_tips2b
descriptors: [plus]
classifier: kernel
zoom_varies: true        # nine camera distances
fixed_orientation: true  # samples are tilted, never turned
# Colour is off: the samples of one fabric are dyed differently.
