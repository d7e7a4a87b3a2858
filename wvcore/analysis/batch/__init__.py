"""Jobs for batch consumers: a vector for every document of a table, and the neighbours of every word."""
