"""The checks of each way to install routeval."""
