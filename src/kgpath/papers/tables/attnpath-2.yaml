title: "AttnPath, Table 2: fact prediction MAP"
blocks:
  - metric: released_fact_map
    columns:
      NELL-995: {data: nell-995}
      FB15k-237: {data: fb15k-237}
    rows:
      TransE: {method: transe, published: [0.383, 0.277]}
      TransH: {method: transh, published: [0.389, 0.309]}
      TransR: {method: transr, published: [0.406, 0.302]}
      TransD: {method: transd, published: [0.413, 0.303]}
      DeepPath TransD: {method: deeppath-transd, published: [0.535, 0.313]}
      AttnPath: {method: attnpath-plain, published: [0.598, 0.315]}
      AttnPath MS/RR: {method: attnpath-msrr, published: [0.654, 0.346]}
      AttnPath Force: {method: attnpath, published: [0.693, 0.379]}
