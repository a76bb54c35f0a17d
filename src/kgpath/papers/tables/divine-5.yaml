title: "DIVINE, Table 5: ablations, by link prediction MAP"
blocks:
  - metric: released_link_map
    columns:
      NELL-995: {data: nell-995}
      FB15k-237: {data: fb15k-237}
    rows:
      Div(DeepPath): {method: deeppath-divine, published: [0.821, 0.658]}
      without semantic matching: {method: deeppath-no-semantic, published: [0.818, 0.651]}
      without dynamic sampling: {method: deeppath-no-dynamic, published: [0.806, 0.640]}
      without demonstrations: {method: deeppath, published: [0.796, 0.572]}
