"""Forecasts of BTP and BTT. The modules that fit them import scikit-learn; the others do not."""
