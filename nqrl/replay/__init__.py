"""Experience replay: each frame stored once, and n-step transitions that point to frames."""
