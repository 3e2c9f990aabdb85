"""The routes under /v1, the probes and the metrics. Each turns HTTP into one call of the models or the registry."""
