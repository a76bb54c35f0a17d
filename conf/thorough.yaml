# The reasoner with three networks, each of which searches twice as widely when it answers.
flow:
  networks: 3
  answer_search: 2
