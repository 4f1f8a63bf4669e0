"""An audit of a results folder: drawing its sheet, and reading that back."""
