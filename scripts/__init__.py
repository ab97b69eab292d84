"""The project's tools. README.md lists them."""
