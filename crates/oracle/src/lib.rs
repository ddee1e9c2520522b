//! Tiara's sources: collections and image sites.
