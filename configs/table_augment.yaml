title: "Grey 1200Tex under auto, trained with and without augmentation"
notes:
  - The augmented images have noise of 4 grey levels, a blur of 0.8 pixels and JPEG quality 70, which is close to the tests.
  - Three random halves.
sets:
  - {label: auto, dataset: 1200tex, descriptors: [auto], color: false, repeats: 3}
  - {label: auto with --augment, dataset: 1200tex, descriptors: [auto], color: false, repeats: 3, augment: true}
methods:
  - {label: clean}
  - {label: noise of 5 grey levels, distort: {noise: 5}}
  - {label: blurred by 0.7 pixels, distort: {blur: 0.7}}
  - {label: JPEG of quality 75, distort: {jpeg: 75}}
