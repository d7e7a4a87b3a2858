"""Questions asked of a trained model: scores, comparisons, the counts behind it, and batch jobs."""
