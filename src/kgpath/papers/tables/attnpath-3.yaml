title: "AttnPath, Table 3: link prediction MAP by relation"
note: The overall rows cover all tasks. MSR and MRR are of the whole graph, and MRR follows the paper's equation 11.
blocks:
  - title: NELL-995
    data: nell-995
    metric: released_link_map
    columns: &columns
      MSR: {method: graph, metric: msr}
      MRR: {method: graph, metric: mrr}
      TransE: {method: transe}
      TransR: {method: transr}
      DeepPath TransD: {method: deeppath-transd}
      AttnPath: {method: attnpath-plain}
      AttnPath MS/RR: {method: attnpath-msrr}
      AttnPath Force: {method: attnpath}
    rows:
      athleteHomeStadium: {relation: athleteHomeStadium, published: [0.324, 0.000, 0.718, 0.722, 0.893, 0.893, 0.887, 0.894]}
      athletePlaysForTeam: {relation: athletePlaysForTeam, published: [0.425, 0.056, 0.627, 0.673, 0.760, 0.746, 0.743, 0.761]}
      athletePlaysInLeague: {relation: athletePlaysInLeague, published: [0.349, 0.003, 0.773, 0.912, 0.962, 0.956, 0.951, 0.965]}
      athletePlaysSport: {relation: athletePlaysSport, published: [0.609, 0.000, 0.876, 0.963, 0.963, 0.965, 0.943, 0.970]}
      orgHeadquarterCity: {relation: organizationHeadquarteredInCity, published: [0.426, 0.250, 0.620, 0.657, 0.928, 0.929, 0.932, 0.941]}
      orgHiredPerson: {relation: organizationHiredPerson, published: [0.249, 0.182, 0.719, 0.737, 0.754, 0.797, 0.798, 0.816]}
      bornLocation: {relation: personBornInLocation, published: [0.347, 0.164, 0.712, 0.812, 0.759, 0.767, 0.746, 0.786]}
      personLeadsOrg: {relation: personLeadsOrganization, published: [0.326, 0.369, 0.751, 0.772, 0.796, 0.809, 0.810, 0.828]}
      teamPlaysSport: {relation: teamPlaysSport, published: [0.199, 0.000, 0.761, 0.814, 0.741, 0.757, 0.755, 0.821]}
      worksFor: {relation: worksFor, published: [0.456, 0.277, 0.677, 0.692, 0.712, 0.713, 0.718, 0.775]}
      overall: {published: [null, null, 0.737, 0.789, 0.829, 0.834, 0.830, 0.858]}
  - title: FB15k-237
    data: fb15k-237
    metric: released_link_map
    columns: *columns
    rows:
      filmDirector: {relation: /film/director/film, published: [0.075, 0.119, 0.386, 0.399, 0.434, 0.409, 0.433, 0.437]}
      filmLanguage: {relation: /film/film/language, published: [0.037, 0.001, 0.642, 0.641, 0.701, 0.566, 0.709, 0.718]}
      filmWrittenBy: {relation: /film/film/written_by, published: [0.026, 0.043, 0.563, 0.605, 0.454, 0.556, 0.563, 0.589]}
      capitalOf: {relation: administrative_division_capital_relationship/administrative_division, published: [0.088, 0.161, 0.554, 0.493, 0.793, 0.860, 0.867, 0.872]}
      musicianOrigin: {relation: /music/artist/origin, published: [0.030, 0.015, 0.361, 0.379, 0.514, 0.479, 0.510, 0.526]}
      organizationFounded: {relation: organizations_founded, published: [0.042, 0.013, 0.390, 0.339, 0.318, 0.311, 0.349, 0.468]}
      personNationality: {relation: /people/person/nationality, published: [0.046, 0.001, 0.641, 0.720, 0.836, 0.746, 0.846, 0.846]}
      birthPlace: {relation: /people/person/place_of_birth, published: [0.037, 0.016, 0.403, 0.417, 0.550, 0.499, 0.544, 0.544]}
      teamSports: {relation: /sports/sports_team/sport, published: [0.067, 0.000, 0.896, 0.784, 0.916, 0.702, 0.912, 0.913]}
      tvLanguage: {relation: /tv/tv_program/languages, published: [0.053, 0.003, 0.804, 0.906, 0.967, 0.959, 0.971, 0.968]}
      overall: {published: [null, null, 0.532, 0.540, 0.635, 0.585, 0.653, 0.661]}
