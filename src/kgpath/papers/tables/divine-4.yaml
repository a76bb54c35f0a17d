title: "DIVINE, Table 4: path-based against original GAIL, with DeepPath on NELL-995"
blocks:
  - data: nell-995
    columns:
      path-based GAIL: {method: deeppath-divine}
      original GAIL: {method: deeppath-gail}
    rows:
      new paths: {metric: new_paths, published: [24, 18]}
      link MAP: {metric: released_link_map, published: [0.821, 0.814]}
      fact MAP: {metric: released_fact_map, published: [0.494, 0.468]}
