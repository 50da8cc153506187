title: "The papers' protocols beside leak-free ones"
notes:
  - The paper's split of 1200Tex puts windows of one leaf on both sides, and its Brodatz windows share pixels.
sets:
  - {label: 1200Tex, dataset: 1200tex, fixed_orientation: true}
  - {label: 1200Tex by leaf, dataset: 1200tex, protocol: halves, fixed_orientation: true}
  - {label: Brodatz, dataset: brodatz, fixed_orientation: true}
  - {label: Brodatz disjoint, dataset: brodatz_disjoint, fixed_orientation: true}
methods:
  - {label: "BC+L, LDA", descriptors: [bc, l]}
  - {label: "MF, LDA", descriptors: [mf], per_set: {Brodatz: skip, Brodatz disjoint: skip}}
  - {label: "Lacunarity, nearest neighbour", descriptors: [lacunarity], classifier: knn}
  - {label: "plus, grey", descriptors: [plus]}
  - {label: "plus, colour", descriptors: [plus], color: true, per_set: {Brodatz: skip, Brodatz disjoint: skip}}
