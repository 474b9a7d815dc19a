"""What every other package uses: errors, limits, files, tables, the clock and random draws."""
