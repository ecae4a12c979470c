"""Many runs: sweeps and reports. One run in detail: its video and its calibration."""
