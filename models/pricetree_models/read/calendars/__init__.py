"""Calendars: the listings' prices by date, and from them each listing's typical night. `join.py` lists the steps."""
