"""Reports are plain data (`model`); the other modules here show or store them."""
