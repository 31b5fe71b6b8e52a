"""The queries, one file for each table or pair of tables. A `Tx` holds them all."""
