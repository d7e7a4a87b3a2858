"""Training sgns, cbow and fasttext across executors: replicas train apart, and their changes are merged in rounds."""

from wvcore.distributed.rounds import run_distributed

__all__ = ["run_distributed"]
