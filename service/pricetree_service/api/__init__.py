"""The HTTP service. docs/architecture.md follows one request through it.

A request comes from `transport`, passes `middleware`, and reaches one of the `routes`. `service` holds what they share.
"""
