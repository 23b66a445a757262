"""`funql serve`: a local page, and the JSON API under it."""
