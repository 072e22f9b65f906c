"""Scapy layers for AI fabrics: `wireproof.roce`, `wireproof.mrc` and `wireproof.portals`."""
