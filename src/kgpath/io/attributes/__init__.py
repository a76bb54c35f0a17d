"""What files say of entities besides their facts: display names, types, text, numbers and dates."""
