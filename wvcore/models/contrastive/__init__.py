"""One objective for search and for recommending: a bag of rows must pick its partner out of a batch, by cosine."""
