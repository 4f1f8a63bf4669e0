"""The model file: JSON and safetensors under a checksum, from which no code is run."""
