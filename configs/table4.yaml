title: "Silva and Florindo, Table 4: against other descriptors"
paper: silva-florindo
table: 4
notes:
  - In a row marked "quoted", the published figure is one that Silva and Florindo quote from another paper.
  - Every measured figure is from our splits. The rivals use the same LDA as the proposed method.
  - Proposed is BC+L, and BM+MF on UMD.
sets:
  - {label: KTH-TIPS2b, dataset: kth_tips2b, zoom_varies: true, fixed_orientation: true}
  - {label: UIUC, dataset: uiuc, zoom_varies: true}
  - {label: UMD, dataset: umd, zoom_varies: true}
methods:
  - {label: LBP, descriptors: [lbp]}
  - {label: LBP-HF, published: LBP-FH, descriptors: [lbp_hf]}
  - {label: CLBP, descriptors: [clbp]}
  - {label: LBP/VAR, published: LBP riu2/VAR, descriptors: [lbp_var]}
  - {label: MFS, descriptors: [mfs]}
  - {label: PLS, descriptors: [pls]}
  - {label: Proposed, section: paper, descriptors: [bc, l], per_set: {UMD: {descriptors: [bm, mf]}}}
  - {label: LBPV, section: added, descriptors: [lbpv]}
  - {label: Gabor, section: added, descriptors: [gabor]}
  - {label: "plus, grey", section: ours, descriptors: [plus]}
  - {label: "plus, colour", section: ours, descriptors: [plus], color: true, per_set: {UIUC: skip, UMD: skip}}
