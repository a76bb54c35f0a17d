title: Every agent with and without DIVINE, and the reasoner, by mean link prediction MAP
blocks:
  - metric: link_map
    columns:
      NELL-995: {data: nell-995}
      FB15k-237: {data: fb15k-237}
    rows:
      DeepPath: {method: deeppath, published: [0.796, 0.572]}
      Div(DeepPath): {method: deeppath-divine, published: [0.821, 0.658]}
      MINERVA: {method: minerva, published: [null, 0.553]}
      Div(MINERVA): {method: minerva-divine, published: [null, 0.568]}
      AttnPath Force: {method: attnpath, published: [0.858, 0.661]}
      Div(AttnPath Force): {method: attnpath-divine, published: [null, null]}
      reasoner: {method: reasoner, published: [null, null]}
  - metric: link_map_clean
    columns:
      NELL-995, clean rows: {data: nell-995}
    rows:
      MINERVA: {method: minerva, published: [0.885]}
      Div(MINERVA): {method: minerva-divine, published: [0.893]}
      reasoner: {method: reasoner, published: [null]}
