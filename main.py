"""`python main.py` is the same program as the installed `cozy`."""

from cozy.cli import main

if __name__ == "__main__":
    main()
