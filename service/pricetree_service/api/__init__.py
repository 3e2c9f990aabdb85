"""The HTTP service. A request meets `front`, then a route, then a version from the `shelf`."""
