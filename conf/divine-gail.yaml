# Ablation: the original GAIL, which imitates states and actions instead of whole paths.
agent: deeppath
reward: gail
