"""Read historian exports and lab sheets. Every command that takes data goes through here."""

from sinterwise.plant.reading.first import Report, Survey, read_lab, read_samples, survey

__all__ = ["Report", "Survey", "read_lab", "read_samples", "survey"]
