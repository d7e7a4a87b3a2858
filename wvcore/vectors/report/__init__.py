"""A version's report: one offline page, and the same summary as Markdown."""
