"""From listings to their predictions. `Pricer.price` is the one way in."""
