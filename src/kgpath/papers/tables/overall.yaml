title: Every agent with and without DIVINE, and the reasoner, by mean link prediction MAP
blocks:
  - title: DeepPath's evaluator
    metric: released_link_map
    columns: &both
      NELL-995: {data: nell-995}
      FB15k-237: {data: fb15k-237}
    rows:
      DeepPath: {method: deeppath, published: [0.796, 0.572]}
      Div(DeepPath): {method: deeppath-divine, published: [0.821, 0.658]}
      AttnPath Force: {method: attnpath, published: [0.858, 0.661]}
      Div(AttnPath Force): {method: attnpath-divine, published: [null, null]}
      reasoner: {method: reasoner, published: [null, null]}
  - title: MINERVA's evaluator
    columns:
      NELL-995, clean rows: {data: nell-995, metric: link_map_clean}
      FB15k-237: {data: fb15k-237, metric: link_map}
    rows:
      MINERVA: {method: minerva, published: [0.885, 0.553]}
      Div(MINERVA): {method: minerva-divine, published: [0.893, 0.568]}
      reasoner: {method: reasoner, published: [null, null]}
