//! Stand-in sites and harnesses for Tiara's tests.
