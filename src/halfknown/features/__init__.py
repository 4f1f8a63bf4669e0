"""From arrays and frames, as they come, to the matrices that models train on."""
