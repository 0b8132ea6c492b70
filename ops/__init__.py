"""The bundled kernels: NumPy in `cpu`, Triton in `cuda`."""
