"""What is stored: the model file, from which no code is run, and a review's history."""
