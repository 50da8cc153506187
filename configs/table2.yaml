title: "Silva and Florindo, Table 2: each fractal measure, with LDA"
paper: silva-florindo
table: 2
rows: sets
figures: {confusion: [BC]}
sets:
  - {label: KTH-TIPS2b, dataset: kth_tips2b}
  - {label: UIUC, dataset: uiuc}
  - {label: UMD, dataset: umd}
  - {label: 1200Tex, dataset: 1200tex}
methods:
  - {label: BC, descriptors: [bc]}
  - {label: BM, descriptors: [bm]}
  - {label: L, descriptors: [l]}
  - {label: MF, descriptors: [mf]}
