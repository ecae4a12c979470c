"""From names to Gymnasium environments, and stepping several of them at once."""
