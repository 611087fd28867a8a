"""Initial conditions, and the consistent states that follow from them."""
