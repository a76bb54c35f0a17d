"""The models that score answers, and the stack that adds their scores up."""
