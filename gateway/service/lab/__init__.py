"""Operations on a sample or a job's history: watch, tune, noise, backtest and why."""
