"""The site as a whole, left running: publishing, arming, health and edits."""
