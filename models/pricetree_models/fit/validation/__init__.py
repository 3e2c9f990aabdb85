"""Cross-validation by host, and the ranges that are calibrated on its errors."""
