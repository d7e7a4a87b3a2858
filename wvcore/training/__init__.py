"""What every model shares: the interface that it provides, the outer loop, checkpoints and the train stage."""
