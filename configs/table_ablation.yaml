title: "plus, with each ingredient removed in turn"
notes:
  - A dash means that the set's config does not use the ingredient.
sets:
  - {label: KTH-TIPS2b, dataset: kth_tips2b, descriptors: [plus], zoom_varies: true, fixed_orientation: true}
  - {label: UIUC, dataset: uiuc, descriptors: [plus], zoom_varies: true}
  - {label: 1200Tex, dataset: 1200tex, descriptors: [plus], color: true, fixed_orientation: true}
  - {label: Brodatz disjoint, dataset: brodatz_disjoint, descriptors: [plus], fixed_orientation: true}
methods:
  - {label: plus}
  - {label: no dilation (histogram control), omit: _cover3}
  - {label: no sign codes, omit: _sign_}
  - {label: no contrast-relative codes, omit: "(above|below)[0-9]"}
  - {label: no Weber codes, omit: _weber_}
  - {label: no coarse scales, omit: "_scale[234]_"}
  - {label: no directions, omit: _direction, per_set: {UIUC: skip}}
  - {label: no zoom blocks, omit: "_zoom[12]_", per_set: {1200Tex: skip, Brodatz disjoint: skip}}
  - {label: no colour, color: false, per_set: {KTH-TIPS2b: skip, UIUC: skip, Brodatz disjoint: skip}}
  - {label: "no kernel (LDA, ridge 0.1)", classifier: {lda: {ridges: [0.1]}}}
