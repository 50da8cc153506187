dataset: brodatz
descriptors: [lacunarity]
classifier: knn
