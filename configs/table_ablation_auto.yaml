title: "auto, with each feature group removed in turn"
notes:
  - Three random halves; KTH-TIPS2b is trained on one sample. A dash means that auto cannot use the group there.
sets:
  - {label: KTH-TIPS2b, dataset: kth_tips2b, descriptors: [auto]}
  - {label: UIUC, dataset: uiuc, descriptors: [auto], repeats: 3}
  - {label: 1200Tex, dataset: 1200tex, descriptors: [auto], repeats: 3}
methods:
  - {label: auto}
  - {label: no directions, omit: _direction}
  - {label: no zooms, omit: "_zoom[12]_"}
  - {label: no coarse scales, omit: _coarse_, per_set: {KTH-TIPS2b: skip, 1200Tex: skip}}
  - {label: no brightness or contrast, omit: "_(brightness|contrast)_", per_set: {KTH-TIPS2b: skip}}
  - {label: no colour, omit: "_(redgreen|yellowblue|color)_", per_set: {KTH-TIPS2b: skip, UIUC: skip}}
  - {label: no kernel weights (kernel), classifier: kernel}
