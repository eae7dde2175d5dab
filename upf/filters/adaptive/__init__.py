"""What a filter with no count tries first: cheap points, as many as each step needs."""
