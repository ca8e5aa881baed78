"""Benchmarks of Tarn beside its peers. Run them with `./dev bench`."""
