"""Check that cozy works here: a week of majority rule on the Paris office FMU."""

from cozy.cli.functional_test import functional_test

if __name__ == "__main__":
    functional_test()
