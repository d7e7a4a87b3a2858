"""One folder a model family; `registry` names them."""
