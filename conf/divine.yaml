# DIVINE with its paper's sizes, on DeepPath unless --agent says otherwise.
# The paper's SGD rate, rewards.lr=0.001, suits only training with thousands of updates.
agent: deeppath
reward: divine
rewards:
  package: 5
  sampling: dynamic
  hidden: 1024
  penalty: 5.0
