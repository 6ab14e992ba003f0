"""`python -m rulealg` is the `rulealg` command."""

from rulealg.cli.main import main

if __name__ == "__main__":
    main()
