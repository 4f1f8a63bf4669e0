"""Learning the count's prior from many real tables, and judging it on tables held out."""
