"""Reading other programs' jobs, and planning what they become here. Everything here blocks."""
