"""SHAP values by encoded column: `attribution.py` for any estimator, and the others for trees."""
