"""The monitor: it repairs stranded pods, records Events and publishes usage."""
