"""What the columns of a table mean: by the user's words or by a header that leaves no doubt, and never by a guess."""
