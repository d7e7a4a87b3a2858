"""Training across executors: replicas of the model train apart, and their changes are merged in rounds."""
