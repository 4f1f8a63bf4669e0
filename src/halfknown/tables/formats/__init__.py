"""From bytes to cells and back. Nothing here knows of labels."""
