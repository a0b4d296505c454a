"""Plait's benchmark. Run it with ./dev bench."""
