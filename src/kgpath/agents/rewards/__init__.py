"""What a walk earns: the hand-made rewards, and those learned from demonstrations."""
