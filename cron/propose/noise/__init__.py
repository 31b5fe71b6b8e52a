"""Finding noise by how a source has behaved. `advice` joins the fields, the text and the logs."""
