import sys

from nqrl.cli import main

sys.exit(main())
