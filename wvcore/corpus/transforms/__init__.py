"""Optional stages that make one tokenized corpus from another, without reading its text again."""
