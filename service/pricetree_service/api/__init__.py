"""The HTTP service. A request passes `middleware`, then reaches a route, which takes its version from `model_cache`."""
