title: "DIVINE, Table 3: link prediction MAP by relation on NELL-995"
note: MINERVA's evaluator drops the rows that label a true fact false, so its columns are on clean rows.
blocks:
  - data: nell-995
    columns:
      DeepPath: {method: deeppath, metric: released_link_map}
      Div(DeepPath): {method: deeppath-divine, metric: released_link_map}
      MINERVA: {method: minerva, metric: link_map_clean}
      Div(MINERVA): {method: minerva-divine, metric: link_map_clean}
    rows:
      agentBelongsToOrg: {relation: agentBelongsToOrganization, published: [0.576, 0.674, 0.860, 0.876]}
      athleteHomeStadium: {relation: athleteHomeStadium, published: [0.890, 0.877, 0.895, 0.916]}
      athletePlaysForTeam: {relation: athletePlaysForTeam, published: [0.750, 0.779, 0.824, 0.813]}
      athletePlaysInLeague: {relation: athletePlaysInLeague, published: [0.960, 0.962, 0.970, 0.965]}
      athletePlaysSport: {relation: athletePlaysSport, published: [0.957, 0.960, 0.985, 0.986]}
      orgHeadquarteredInCity: {relation: organizationHeadquarteredInCity, published: [0.790, 0.801, 0.946, 0.936]}
      orgHiredPerson: {relation: organizationHiredPerson, published: [0.742, 0.758, 0.851, 0.860]}
      personBornInLocation: {relation: personBornInLocation, published: [0.757, 0.780, 0.793, 0.827]}
      personLeadsOrg: {relation: personLeadsOrganization, published: [0.794, 0.810, 0.851, 0.881]}
      teamPlaysInLeague: {relation: teamPlaysInLeague, published: [0.881, 0.896, 0.970, 0.957]}
      teamPlaysSport: {relation: teamPlaysSport, published: [0.739, 0.816, 0.846, 0.874]}
      worksFor: {relation: worksFor, published: [0.711, 0.741, 0.825, 0.822]}
      overall: {published: [0.796, 0.821, 0.885, 0.893]}
