"""The member `text`: what entities' descriptions say of their facts."""
