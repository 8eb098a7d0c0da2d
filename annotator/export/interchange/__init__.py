"""Exports in layouts that other tools, or another study, read as they are."""

from annotator.export.interchange.dump import write_dump
from annotator.export.interchange.mast_data import write_mast_data
from annotator.export.interchange.who_and_when import write_who_and_when

#: Each one's description, and the function that fills a folder with it, whole or not at all.
INTERCHANGE = {
    "who-and-when": ("Failed runs with their root causes, as in Who&When", write_who_and_when),
    "mast-data": ("Traces with their MAST modes, as in MAST-Data's full file", write_mast_data),
    "dump": ("The whole study, which `annotator import` reads back", write_dump),
}
