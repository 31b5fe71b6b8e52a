"""Operations on the gateway and its home: status, doctor and imports."""
