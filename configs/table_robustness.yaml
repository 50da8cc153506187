title: "Trained on clean images, tested on distorted ones"
notes:
  - Brodatz has nine disjoint windows. "zooms" is plus with zoom_varies. No column declares a fixed orientation.
sets:
  - {label: "1200Tex: BC+L", dataset: 1200tex, descriptors: [bc, l]}
  - {label: "1200Tex: plus", dataset: 1200tex, descriptors: [plus]}
  - {label: "1200Tex: zooms", dataset: 1200tex, descriptors: [plus], zoom_varies: true}
  - {label: "Brodatz: BC+L", dataset: brodatz_disjoint, descriptors: [bc, l]}
  - {label: "Brodatz: plus", dataset: brodatz_disjoint, descriptors: [plus]}
  - {label: "Brodatz: zooms", dataset: brodatz_disjoint, descriptors: [plus], zoom_varies: true}
methods:
  - {label: clean}
  - {label: rotated by 30 degrees, distort: {rotate: 30}}
  - {label: zoomed to 0.75, distort: {zoom: 0.75}}
  - {label: noise of 5 grey levels, distort: {noise: 5}}
  - {label: blurred by 0.7 pixels, distort: {blur: 0.7}}
  - {label: gamma 1.5, distort: {gamma: 1.5}}
  - {label: JPEG of quality 75, distort: {jpeg: 75}}
