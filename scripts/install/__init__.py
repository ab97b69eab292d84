"""The parts of scripts/check_install.py."""
