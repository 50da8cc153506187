title: "What the fractal measures add to the plain histogram of the same codes"
show_features: true
sets:
  - {label: KTH-TIPS2b, dataset: kth_tips2b}
  - {label: UIUC, dataset: uiuc}
  - {label: UMD, dataset: umd}
  - {label: 1200Tex, dataset: 1200tex}
methods:
  - {label: Histogram, descriptors: [hist]}
  - {label: BC, descriptors: [bc]}
  - {label: BM, descriptors: [bm]}
  - {label: L, descriptors: [l]}
  - {label: MF, descriptors: [mf]}
  - {label: BC+L, descriptors: [bc, l]}
