"""What is stored: the model file, which runs no code unless trusted, and a review's history."""
