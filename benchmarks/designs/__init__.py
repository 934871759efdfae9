"""The experiments of *Synthetic Prior Design for Real-Time Face Tracking*, on our own actor."""
