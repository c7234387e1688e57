"""The models: they take tables, and are stored as plain arrays."""
