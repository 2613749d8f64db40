"""Use over time: uploads, raw samples, daily digests and charts."""
