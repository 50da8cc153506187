title: "The rivals with the nearest neighbour, which most of their own papers use"
notes:
  - Tables 4 and 5 have the same descriptors with LDA.
sets:
  - {label: KTH-TIPS2b, dataset: kth_tips2b}
  - {label: UIUC, dataset: uiuc}
  - {label: 1200Tex, dataset: 1200tex}
methods:
  - {label: LBP, descriptors: [lbp], classifier: knn}
  - {label: LBP/VAR, descriptors: [lbp_var], classifier: knn}
  - {label: LBPV, descriptors: [lbpv], classifier: knn}
  - {label: LBP-HF, descriptors: [lbp_hf], classifier: knn}
  - {label: CLBP, descriptors: [clbp], classifier: knn}
  - {label: MFS, descriptors: [mfs], classifier: knn}
  - label: "Gabor, 64 filters, LDA"
    descriptors: [gabor: {scales: 8, orientations: 8, lowest: 0.02}]
    per_set: {KTH-TIPS2b: skip, UIUC: skip}
