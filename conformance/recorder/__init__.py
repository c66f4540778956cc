"""Records conformance cases from peer frameworks, and compares the peers with existing cases."""
