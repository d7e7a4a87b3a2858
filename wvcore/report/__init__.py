"""A version's report: one offline page, and the same summary as Markdown."""

from wvcore.report.page import write_report
from wvcore.report.summary import summary_markdown

__all__ = ["summary_markdown", "write_report"]
