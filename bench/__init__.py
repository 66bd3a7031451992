"""Benchmarks. Each times roadwatch beside a peer or a baseline, in one run."""
