"""The gates. Pure: data in, verdict out."""
