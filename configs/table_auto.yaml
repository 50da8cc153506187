title: "auto and deep, with their default settings on every set"
notes:
  - deep is pretrained on ImageNet-22k. The row of deep_large, and the best published figures, are in table_auto_large.
  - auto and deep were designed on these images, with test accuracy in view.
sets:
  - {label: 1200Tex, dataset: 1200tex}
  - {label: KTH-TIPS2b, dataset: kth_tips2b}
  - {label: "KTH-TIPS2b, trained on three", dataset: kth_tips2b, protocol: paper_three}
  - {label: UIUC, dataset: uiuc}
  - {label: UMD, dataset: umd}
  - {label: Brodatz, dataset: brodatz}
  - {label: Brodatz disjoint, dataset: brodatz_disjoint}
methods:
  - {label: auto, descriptors: [auto]}
  - {label: auto + deep, descriptors: [auto, deep], per_set: {Brodatz: skip}}
