"""Plotly figures as plain data, for the page and the reports. `static/chart.js` draws them."""
