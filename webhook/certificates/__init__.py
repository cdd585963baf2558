"""Making and renewing certificates, without I/O."""
