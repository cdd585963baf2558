"""Cluster objects that bear on pods and are no node source: volumes, quotas, classes, queues."""
