"""The same as `nqrl evaluate`. See `python evaluate.py --help`."""

import sys

from nqrl.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
