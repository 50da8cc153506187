title: "Florindo and Bruno, Table 1: Brodatz, with the nearest neighbour"
paper: florindo-bruno
table: 1
show_features: true
figures: {curves: [Lacunarity], confusion: [Lacunarity, Gabor]}
sets:
  - {label: Brodatz, dataset: brodatz, classifier: knn, fixed_orientation: true}
methods:
  - {label: Gabor, section: paper, descriptors: [gabor]}
  - {label: Fourier, section: paper, descriptors: [fourier]}
  - {label: GLDM, section: paper, descriptors: [gldm]}
  - {label: Multifractal, section: paper, descriptors: [multifractal]}
  - {label: Bouligand-Minkowski, section: paper, descriptors: [volume]}
  - {label: Lacunarity, published: Proposed, section: paper, descriptors: [lacunarity]}
  - {label: "plus, nearest neighbour", section: ours, descriptors: [plus]}
  - {label: "plus, its own classifier", section: ours, descriptors: [plus], classifier: kernel}
