"""Operations that import other programs' jobs. `gateway.importers` reads their files."""
