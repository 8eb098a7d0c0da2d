"""Reading a trace: an outline beside a reading pane."""
