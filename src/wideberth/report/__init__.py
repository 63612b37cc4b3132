"""One printable page about a period."""
