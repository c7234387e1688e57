"""One decision for each period, and what surrounds it: training, replay and storage."""
