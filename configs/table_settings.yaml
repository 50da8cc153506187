title: "Settings that Silva and Florindo leave open"
notes:
  - Each row changes one setting of the first row of its block.
  - With shuffled labels a pipeline that does not leak gives chance, which is 9.1, 4.0 and 5.0.
sets:
  - {label: KTH-TIPS2b, dataset: kth_tips2b}
  - {label: UIUC, dataset: uiuc}
  - {label: 1200Tex, dataset: 1200tex}
methods:
  - {label: BC, section: patterns, descriptors: [bc]}
  - {label: "BC, one pair (8,1)", section: patterns, descriptors: [bc: {neighborhoods: [[8, 1]]}]}
  - label: "BC, the five pairs of PLS"
    section: patterns
    descriptors: [bc: {neighborhoods: [[4, 1], [16, 2], [16, 3], [8, 5], [16, 5]]}]
  - {label: "BC, code >= j", section: patterns, descriptors: [bc: {binarize: at_least}]}
  - {label: "BC, sides 2 to 64", section: patterns, descriptors: [bc: {box_sizes: [2, 4, 8, 16, 32, 64]}]}
  - {label: "BC, slopes only", section: patterns, descriptors: [bc], omit: intercept}
  - {label: "BC, LDA", section: classifier, descriptors: [bc]}
  - {label: "BC, LDA, ridge 1e-6", section: classifier, descriptors: [bc], classifier: {lda: {ridges: [1e-6]}}}
  - {label: "BC, LDA, ridge 1", section: classifier, descriptors: [bc], classifier: {lda: {ridges: [1]}}}
  - {label: "BC, SVM", section: SVM, descriptors: [bc], classifier: svm}
  - {label: "BC, SVM, 20 components", section: SVM, descriptors: [bc], classifier: {svm: {components: [20]}}}
  - {label: "BC, SVM, not whitened", section: SVM, descriptors: [bc], classifier: {svm: {whiten: false}}}
  - {label: MF, section: spectrum, descriptors: [mf]}
  - {label: "MF, q >= 0", section: spectrum, descriptors: [mf], omit: _qm}
  - {label: "MF, q = 0", section: spectrum, descriptors: [mf], omit: "_q[^0]"}
  - {label: "MF, ridge 1e-4", section: spectrum, descriptors: [mf], classifier: {lda: {ridges: [1e-4]}}}
  - {label: "MF, ridge 0.01", section: spectrum, descriptors: [mf], classifier: {lda: {ridges: [0.01]}}}
  - {label: "MF, shuffled labels", section: spectrum, descriptors: [mf], shuffle_labels: true}
