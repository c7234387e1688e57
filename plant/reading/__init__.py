"""Read historian exports and lab sheets. Every command that takes data goes through here.

The way runs in one direction:

    sources (delimited, workbook, database)   files and queries -> grids of cells
    header, layout (time_columns)             which row names the columns, and what each is for
    tables (dating, values)                   cells -> blocks of timed numbers, by the plant's tags
    history (placing, merging, ticks), lab    blocks -> a strand's samples and lab results

`surveying` reads the same blocks to propose a strand's settings, and `report` keeps count of
whatever any step drops.
"""

from sinterwise.plant.reading.database import shown
from sinterwise.plant.reading.history import read_samples
from sinterwise.plant.reading.lab import read_lab
from sinterwise.plant.reading.report import Report
from sinterwise.plant.reading.surveying import Survey, survey

__all__ = ["Report", "Survey", "read_lab", "read_samples", "shown", "survey"]
