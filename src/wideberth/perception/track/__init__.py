"""Following people from one look to the next."""
