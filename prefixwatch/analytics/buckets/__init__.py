"""The totals that providers report by period: their prices, templates and place in stats."""
