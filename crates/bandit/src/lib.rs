//! Tiara's search policies and their evaluation.
