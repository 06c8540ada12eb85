import sys

from nar.cli.main import main

sys.exit(main())
