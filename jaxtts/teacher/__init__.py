"""A larger model that reads aloud, to make speech for ours to learn from."""
