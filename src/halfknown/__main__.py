"""`python -m halfknown`."""

from halfknown.cli.app import app

if __name__ == "__main__":
    app(prog_name="halfknown")
