"""The model file, which runs no code unless trusted, its migrations, and ONNX."""
