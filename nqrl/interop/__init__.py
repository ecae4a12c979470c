"""Other libraries: Stable-Baselines3 in both directions, and `torch.export`."""
