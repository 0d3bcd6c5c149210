"""What generated modules are made of. Each carries only the definitions that it reaches."""
