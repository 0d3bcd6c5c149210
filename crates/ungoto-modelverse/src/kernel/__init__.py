"""The Modelverse kernel. A compiled program carries a copy of the parts that it needs."""
