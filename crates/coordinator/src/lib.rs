//! Runs Tiara's searches: budgets, quotas and fair shares.
