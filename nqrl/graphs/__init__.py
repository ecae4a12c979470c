"""Running a function of tensors without its Python, which costs more than a small kernel does."""
