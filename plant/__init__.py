"""The strand: its settings, its readings, and where it burns through."""
