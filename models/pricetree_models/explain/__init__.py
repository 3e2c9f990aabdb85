"""Why a price: contributions, paths, rules, comparables and what-if."""
