"""Operations on the items that jobs remember."""
