"""The operator page and the HTML reports."""
