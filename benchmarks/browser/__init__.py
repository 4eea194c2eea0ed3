"""Does a second visit to a site take fewer actions? A scripted agent in real Chromium, on sites served here."""
