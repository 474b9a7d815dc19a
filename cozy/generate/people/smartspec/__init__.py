"""Movements from a scenario in the JSON formats of SmartSPEC (Chio et al., PerCom 2022)."""
