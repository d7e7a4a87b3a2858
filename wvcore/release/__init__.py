"""What happens to a trained model: publishing, and deciding whether to promote it."""
