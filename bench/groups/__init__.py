"""The groups of cases. Each module has a function run(harness)."""
