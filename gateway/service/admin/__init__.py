"""Operations on the gateway and its home: status, doctor and scheduled backups."""
