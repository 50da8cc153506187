title: "Silva and Florindo, Table 3: combined measures, with LDA"
paper: silva-florindo
table: 3
rows: sets
sets:
  - {label: KTH-TIPS2b, dataset: kth_tips2b}
  - {label: UIUC, dataset: uiuc}
  - {label: UMD, dataset: umd}
  - {label: 1200Tex, dataset: 1200tex}
methods:
  - {label: BC+BM, descriptors: [bc, bm]}
  - {label: BC+L, descriptors: [bc, l]}
  - {label: BC+MF, descriptors: [bc, mf]}
  - {label: BM+L, descriptors: [bm, l]}
  - {label: BM+MF, descriptors: [bm, mf]}
  - {label: L+MF, descriptors: [l, mf]}
  - {label: BC+BM+L, descriptors: [bc, bm, l]}
  - {label: BC+BM+L+MF, descriptors: [bc, bm, l, mf]}
