"""Burn-through forecasts, quality estimates and advice for iron-ore sinter plants."""
