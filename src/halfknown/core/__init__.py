"""What every package needs: labels and sampling schemes, errors and issues, threads and files."""
