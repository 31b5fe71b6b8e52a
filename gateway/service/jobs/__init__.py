"""Operations on jobs: defining, pausing and applying them, and what they remember."""
