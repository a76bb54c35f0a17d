"""The member `history`, which forecasts from counts that decay: of a fact, of rules, of walks and of answers."""
