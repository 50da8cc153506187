title: "Silva and Florindo, Table 5: plant species"
paper: silva-florindo
table: 5
notes:
  - In a row marked "quoted", the published figure is one that Silva and Florindo quote from another paper.
  - Every measured figure is from our splits. The rivals use the same LDA as the proposed method.
  - Proposed is BC+L.
sets:
  - {label: 1200Tex, dataset: 1200tex, fixed_orientation: true}
methods:
  - {label: LBPV, descriptors: [lbpv]}
  - {label: Gabor, descriptors: [gabor]}
  - {label: Proposed, section: paper, descriptors: [bc, l]}
  - {label: LBP, section: added, descriptors: [lbp]}
  - {label: LBP/VAR, section: added, descriptors: [lbp_var]}
  - {label: LBP-HF, section: added, descriptors: [lbp_hf]}
  - {label: CLBP, section: added, descriptors: [clbp]}
  - {label: MFS, section: added, descriptors: [mfs]}
  - {label: PLS, section: added, descriptors: [pls]}
  - {label: "plus, grey", section: ours, descriptors: [plus]}
  - {label: "plus, colour", section: ours, descriptors: [plus], color: true}
