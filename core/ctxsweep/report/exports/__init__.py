"""Results that travel: exports, imports and published sweeps."""
