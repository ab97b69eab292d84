"""The checks of the HTML report, in real browsers."""
