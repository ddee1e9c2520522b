//! Tiara's journals, quotas and tenants, and its cache.
