title: "Silva and Florindo, Table 1: box counting with SVM and LDA"
paper: silva-florindo
table: 1
rows: sets
figures: {method: [], model: []}
sets:
  - {label: KTH-TIPS2b, dataset: kth_tips2b}
  - {label: UIUC, dataset: uiuc}
  - {label: UMD, dataset: umd}
  - {label: 1200Tex, dataset: 1200tex}
methods:
  - {label: SVM, published: "BC, SVM", descriptors: [bc], classifier: svm}
  - {label: LDA, published: "BC, LDA", descriptors: [bc], classifier: lda}
