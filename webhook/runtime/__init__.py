"""What a process knows and reports: state, logs and metrics."""
