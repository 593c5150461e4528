"""schedcal beside other schedulers: `python -m benchmarks --help`."""
