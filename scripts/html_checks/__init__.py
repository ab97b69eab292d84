"""The checks of scripts/check_html.py."""
