"""`python -m bncompile`."""

from bncompile.cli import main

if __name__ == "__main__":
    main()
