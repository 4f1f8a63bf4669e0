"""Images and texts as vectors, from a pretrained model. Needs the `embeddings` extra."""
