"""These modules run in the environment of benchmarks/requirements.txt, where schedcal is not installed."""
