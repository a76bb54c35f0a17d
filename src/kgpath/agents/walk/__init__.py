"""The environment, the rollout, beam search and the one REINFORCE trainer that all agents share."""
