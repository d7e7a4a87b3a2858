"""From strings to the tokens that a model knows."""
