"""Operations on jobs: defining and pausing them, and what they remember."""
