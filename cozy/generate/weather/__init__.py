"""Weather for a place: monthly statistics from a year, a year from monthly statistics, or a real year downloaded."""
