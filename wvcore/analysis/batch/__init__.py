"""Jobs for batch consumers: documents' vectors, histories' next items, and every word's neighbours."""
