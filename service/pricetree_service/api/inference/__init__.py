"""The Open Inference Protocol (KServe's V2) over REST, with Triton's binary tensor extension."""
