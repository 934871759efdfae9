"""The files of a dataset: layout, reading, checking and exporting."""
