//! Tiara's image decoding, objectives and scoring.
