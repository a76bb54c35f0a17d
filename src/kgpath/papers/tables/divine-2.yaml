title: "DIVINE, Table 2: overall results"
note: >-
  Link MRR is divided by a head's number of true answers, as in DIVINE's code; fact MRR is not. MINERVA's MAP on
  NELL-995 is on clean rows, as its evaluator has it. Its hits and MRR keep the rows that label a true fact false.
blocks:
  - title: NELL-995, link prediction
    data: nell-995
    columns: &deeppath
      DeepPath: {method: deeppath}
      Div(DeepPath): {method: deeppath-divine}
    rows:
      Hits@1: {metric: released_link_hits@1, published: [0.718, 0.749]}
      Hits@3: {metric: released_link_hits@3, published: [0.847, 0.878]}
      MRR: {metric: released_link_mrr_shared, published: [0.784, 0.811]}
      MAP: {metric: released_link_map, published: [0.796, 0.821]}
  - title: NELL-995, link prediction
    data: nell-995
    columns: &minerva
      MINERVA: {method: minerva}
      Div(MINERVA): {method: minerva-divine}
    rows:
      Hits@1: {metric: link_hits@1, published: [0.799, 0.840]}
      Hits@3: {metric: link_hits@3, published: [0.936, 0.936]}
      MRR: {metric: link_mrr_shared, published: [0.852, 0.874]}
      MAP: {metric: link_map_clean, published: [0.885, 0.893]}
  - title: NELL-995, question answering
    data: nell-995-qa
    columns: *minerva
    rows:
      Hits@1: {metric: tail_hits@1, published: [0.663, 0.668]}
      Hits@3: {metric: tail_hits@3, published: [0.773, 0.778]}
      MRR: {metric: tail_mrr, published: [0.725, 0.731]}
  - title: NELL-995, fact prediction
    data: nell-995
    columns: *deeppath
    rows:
      Hits@1: {metric: released_fact_by_head_hits@1, published: [0.687, 0.701]}
      Hits@3: {metric: released_fact_by_head_hits@3, published: [0.839, 0.841]}
      MRR: {metric: released_fact_by_head_mrr, published: [0.764, 0.774]}
      MAP by head: {metric: released_fact_by_head_map, published: [0.774, 0.785]}
      MAP of all pairs: {metric: released_fact_map, published: [0.493, 0.494]}
  - title: FB15k-237, link prediction
    data: fb15k-237
    columns: *deeppath
    rows:
      Hits@1: {metric: released_link_hits@1, published: [0.417, 0.520]}
      Hits@3: {metric: released_link_hits@3, published: [0.646, 0.740]}
      MRR: {metric: released_link_mrr_shared, published: [0.560, 0.639]}
      MAP: {metric: released_link_map, published: [0.572, 0.658]}
  - title: FB15k-237, link prediction
    data: fb15k-237
    columns: *minerva
    rows:
      Hits@1: {metric: link_hits@1, published: [0.427, 0.444]}
      Hits@3: {metric: link_hits@3, published: [0.582, 0.590]}
      MRR: {metric: link_mrr_shared, published: [0.546, 0.556]}
      MAP: {metric: link_map, published: [0.553, 0.568]}
  - title: FB15k-237, question answering
    data: fb15k-237-qa
    columns: *minerva
    rows:
      Hits@1: {metric: tail_hits@1, published: [0.217, 0.223]}
      Hits@3: {metric: tail_hits@3, published: [0.329, 0.331]}
      MRR: {metric: tail_mrr, published: [0.293, 0.296]}
  - title: FB15k-237, fact prediction
    data: fb15k-237
    columns: *deeppath
    rows:
      Hits@1: {metric: released_fact_by_head_hits@1, published: [0.394, 0.421]}
      Hits@3: {metric: released_fact_by_head_hits@3, published: [0.565, 0.599]}
      MRR: {metric: released_fact_by_head_mrr, published: [0.522, 0.545]}
      MAP by head: {metric: released_fact_by_head_map, published: [0.536, 0.558]}
      MAP of all pairs: {metric: released_fact_map, published: [0.311, 0.339]}
