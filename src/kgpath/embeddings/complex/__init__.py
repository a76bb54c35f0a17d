"""Training ComplEx, the reasoner's embedding, without autograd or PyKEEN."""
