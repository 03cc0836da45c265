"""From text to tokens to mel to wave."""
