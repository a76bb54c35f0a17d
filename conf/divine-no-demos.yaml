# Ablation: with no demonstrations, what is left is DeepPath.
agent: deeppath
reward: default
