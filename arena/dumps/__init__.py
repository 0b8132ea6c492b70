"""Tensors that users saved to files: reading them, and comparing two sets."""
