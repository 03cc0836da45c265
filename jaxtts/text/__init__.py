"""From written text to the tokens that models read."""
