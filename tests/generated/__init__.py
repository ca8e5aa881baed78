"""Random queries, checked against DuckDB and against Tarn itself under other settings."""
