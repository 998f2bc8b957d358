"""Budgets of time and energy, and contracts that pay for training. A fleet needs neither."""
