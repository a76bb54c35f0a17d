"""What the front ends call: `train`, `open_run` and `Run`."""
