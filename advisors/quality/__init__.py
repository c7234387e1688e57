"""Estimates of the lab's next results. `model` and `tracking` run live; `fitting` trains."""
