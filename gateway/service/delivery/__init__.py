"""Operations on channels, the outbox and incidents."""
