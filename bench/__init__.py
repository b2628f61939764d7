"""Times gprd over loopback HTTP beside its peers. Run it from the root: python3 -m bench --help."""
